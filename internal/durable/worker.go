package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"
)

// Worker advances runs. It is safe for concurrent use.
type Worker struct {
	backend Backend
	options WorkerOptions
	cache   *cache
}

// NewWorker does no I/O.
func NewWorker(backend Backend, options WorkerOptions) *Worker {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	return &Worker{backend, options, newCache(backend.Store, cmp.Or(options.CacheBytes, defaultCacheBytes))}
}

// Handle does a message's job. With an error, the message must be delivered
// again. If ctx has a deadline, an outside call is cut short before it.
func (w *Worker) Handle(ctx context.Context, message Message) error {
	return w.handle(ctx, message, false)
}

// HandleDeadLetter is Handle for a message that the queue has given up on. If
// its job is still pending, the run fails, or the delivery does.
func (w *Worker) HandleDeadLetter(ctx context.Context, message Message) error {
	return w.handle(ctx, message, true)
}

func (w *Worker) handle(ctx context.Context, message Message, deadLetter bool) (err error) {
	if message.Incarnation == "" {
		return w.handleByID(ctx, message.Run)
	}
	if message.Token == 0 {
		message.Token = newToken()
	}
	t := &turn{Worker: w, replica: w.cache.borrow(message.ref()), message: message, deadLetter: deadLetter, began: time.Now()}
	defer w.cache.giveBack(t.replica)
	defer func() {
		// A panic is a death like any other: the lease is left to run out.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a step of run %s panicked: %v\n%s", message.Run, cause, debug.Stack())
			if t.locked {
				t.dropState()
			}
		}
		t.leave()
		if err != nil && ctx.Err() == nil {
			w.options.Logger.ErrorContext(ctx, "a job failed and will be tried again", "run", message.Run, "job", message.Job, "error", err)
		}
	}()
	if err = t.take(ctx); errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		t.releaseLease(ctx)
	}
	return err
}

// handleByID serves the nudge that an operator can write by hand.
func (w *Worker) handleByID(ctx context.Context, id string) error {
	head, err := liveHead(ctx, w.backend.Store, id)
	if errors.Is(err, ErrNotFound) {
		w.options.Logger.WarnContext(ctx, "dropped a message for an unknown run", "run", id)
		return nil
	}
	if err != nil {
		return err
	}
	if tip, err := (sequence{w.backend.Store, head.Ref}).last(ctx); err == nil {
		messages := tip.Ledger.messages(head.Ref, func(job) bool { return true })
		if i := slices.IndexFunc(messages, func(m Message) bool { return m.Delay == 0 }); i >= 0 {
			if err := w.Handle(ctx, messages[i]); err != nil {
				return err
			}
		}
	}
	return w.Handle(ctx, head.Nudge())
}
