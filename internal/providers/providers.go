// Package providers makes model calls on Bedrock, Anthropic and OpenAI or a
// compatible server. Each call is one attempt: the caller owns retries, because
// only it can wait without keeping a function running.
package providers

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"runvil/engine/chat"
	"runvil/internal/providers/anthropic"
	"runvil/internal/providers/bedrock"
	"runvil/internal/providers/internal/wire"
	"runvil/internal/providers/openai"
	"runvil/internal/providers/secrets"
	"runvil/internal/providers/settings"
)

// The limits of a reply, unless Options sets others.
const (
	defaultReceiveTimeout = 120 * time.Second
	defaultMaxReplyBytes  = 16 << 20
)

// Options configures a Client.
type Options struct {
	// Roles is today's configuration. A run may have started under another.
	Roles   settings.Roles
	Secrets *secrets.Resolver
	// AWS is called for each Bedrock request, so it should cache its result.
	AWS func(context.Context) (aws.Config, error)

	// ReceiveTimeout bounds the wait for the headers, and then for each chunk.
	ReceiveTimeout time.Duration
	MaxReplyBytes  int64
	// Transport replaces the network.
	Transport http.RoundTripper
}

// Client calls any configured model. It is safe for concurrent use.
type Client struct {
	options   Options
	transport func() http.RoundTripper
}

// New returns a Client, which does no work until its first call.
func New(options Options) *Client {
	return &Client{options: options, transport: sync.OnceValue(func() http.RoundTripper {
		if options.Transport != nil {
			return options.Transport
		}
		return &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			ForceAttemptHTTP2: true,
			// Each arm of the widest fanout keeps its connection.
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
		}
	})}
}

// Complete makes one attempt at a request, and returns a reply or a failure.
// The text of a loop round goes to onText, which may be nil, as it arrives.
func (c *Client) Complete(ctx context.Context, req *chat.Request, onText func(string)) (*chat.Reply, *chat.Failure) {
	if onText == nil || !req.Loop {
		onText = func(string) {}
	}
	if req.Model.Provider == settings.Echo {
		return echo(req, onText), nil
	}
	call := &wire.Call{
		Request:        req,
		OnText:         onText,
		Transport:      c.transport(),
		ReceiveTimeout: cmp.Or(c.options.ReceiveTimeout, defaultReceiveTimeout),
		MaxReplyBytes:  cmp.Or(c.options.MaxReplyBytes, defaultMaxReplyBytes),
	}
	reply, err := c.send(ctx, call)
	if err == nil {
		return reply, nil
	}
	failure := call.Failure(ctx, err)
	if failure.Status == http.StatusUnauthorized {
		c.options.Secrets.Forget() // The key may have been rotated.
	}
	return nil, failure
}

func (c *Client) send(ctx context.Context, call *wire.Call) (*chat.Reply, error) {
	if size := encodedSize(call.Messages); size > maxRequestBytes {
		return nil, wire.Fail(chat.ContextOverflow, "the request was not sent: its %d bytes are over the limit of %d", size, maxRequestBytes)
	}
	switch err := c.connect(ctx, call); {
	case errors.Is(err, secrets.ErrUnavailable):
		return nil, wire.Fail(chat.Transport, "%v", err)
	case err != nil:
		return nil, wire.Fail(chat.Unavailable, "role %s: %v", call.Role, err)
	}
	switch call.Model.Provider {
	case settings.OpenAI:
		return openai.Complete(ctx, call)
	case settings.Anthropic:
		return anthropic.Complete(ctx, call)
	case settings.Bedrock:
		config, err := c.options.AWS(ctx)
		if err != nil {
			return nil, wire.Fail(chat.Unavailable, "%v", err)
		}
		return bedrock.Complete(ctx, config, call)
	default:
		return nil, wire.Fail(chat.Unavailable, "the model %q has the unknown provider %q", call.Model.ID, call.Model.Provider)
	}
}

// connect fills in where the call goes, with its references expanded.
func (c *Client) connect(ctx context.Context, call *wire.Call) error {
	connection, err := c.options.Roles.Connection(call.Role, call.Model)
	if err != nil {
		return err
	}
	call.Region = connection.Region
	call.MaxTokens = cmp.Or(call.Request.MaxTokens, connection.MaxTokens)
	if call.Key, err = c.options.Secrets.Expand(ctx, connection.APIKey); err != nil {
		return err
	}
	if call.Key == "" && connection.APIKey != "" {
		return errors.New(connection.APIKey + " is empty")
	}
	if connection.BaseURL == "" {
		return nil
	}
	if call.BaseURL, err = c.options.Secrets.Expand(ctx, connection.BaseURL); err != nil {
		return err
	}
	return settings.CheckBaseURL(call.BaseURL)
}
