package durable

import (
	"context"
	"time"
)

// write appends an entry whose ledger edit makes. When another writer wins, edit
// is called again on the newer ledger, and may return false to write nothing.
func (t *turn) write(ctx context.Context, b *body, edit func(next *entry) bool) (written bool, err error) {
	var contents sealed
	for losses := 0; ; losses++ {
		before, next := t.tip, t.tip.successor(t.message.Token)
		if !edit(next) {
			return false, nil
		}
		if losses == 0 {
			if contents, err = t.seal(ctx, b); err != nil {
				return false, err
			}
		}
		next.hold(contents)
		sent := time.Now()
		rivals, err := t.append(ctx, next)
		if err != nil {
			return false, err
		}
		if rivals == nil {
			t.adopt(before, next, b)
			return true, nil
		}
		if err := t.catchUp(ctx, rivals, losses, time.Since(sent)); err != nil {
			return false, err
		}
	}
}

// catchUp follows a lost race. A lost write is billed like any other, so a writer
// that loses again stands back, by a multiple of what its attempt took.
func (t *turn) catchUp(ctx context.Context, rivals []Item, losses int, attempt time.Duration) error {
	if t.absorb(ctx, rivals) == nil && losses == 0 {
		return nil
	}
	if err := sleep(ctx, backoff(losses+1, min(attempt, time.Second), time.Second)); err != nil {
		return err
	}
	return t.refresh(ctx)
}

// adopt takes in the turn's own entry, and reports it.
func (t *turn) adopt(before, e *entry, b *body) {
	if b == nil {
		b = new(body)
	}
	e.answer = b.Answer
	t.moveTo(e)
	if t.options.Observer.Saved == nil {
		return
	}
	progress := Progress{
		Run:     t.run.ID,
		Step:    e.Ledger.Steps,
		Stepped: e.Ledger.Steps > before.Ledger.Steps,
		Status:  e.Ledger.status(),
		Job:     t.kind.String(),
		Elapsed: time.Since(t.began),
		Events:  eventsOf(t.run, e, b),
	}
	if t.kind == modelJob && b.Answer != nil {
		progress.Spent = usageOf(b.Answer)
	}
	if b.Outcome != nil {
		progress.Failure = b.Outcome.Failure
	}
	t.options.Observer.Saved(progress)
}
