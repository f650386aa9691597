package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"runvil/packs"
)

type session struct {
	*sdk.ClientSession
	endpoint *endpoint
}

// errNotRun marks a call that the server cannot have run, so that another
// session may send it again.
var errNotRun = errors.New("the call was not run")

func (s *session) call(ctx context.Context, tool string, arguments any) (string, error) {
	ctx, traffic := watch(ctx)
	answer, err := s.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	// The bytes on the wire come first. The SDK refuses a whole result over one block
	// of a kind that it does not know, rounds large numbers, and takes any object.
	encoded := traffic.reply().Result
	if encoded == nil && err == nil {
		encoded, err = json.Marshal(answer)
	}
	if encoded == nil {
		traffic.awaitCancellation()
		failure := traffic.failure(err, s.endpoint)
		if ctx.Err() == nil && traffic.endedWith(0, http.StatusUnauthorized, http.StatusNotFound) {
			failure.Cause = errNotRun
		}
		return "", failure
	}
	var result toolResult
	if err := json.Unmarshal(encoded, &result); err != nil || result.isEmpty() {
		return "", packs.Errorf(packs.Backend, "the answer is not a tool result")
	}
	if result.IsError != nil && *result.IsError {
		return "", packs.Errorf(packs.Backend, "%s", s.endpoint.redact(cmp.Or(result.text(), "the server gave no reason")))
	}
	return result.text(), nil
}
