package durable

import (
	"context"
	"errors"
	"time"
)

// Delete removes an ended run and all that it stored. If it fails partway, the
// run is gone for every other call, and another Delete finishes the work.
func (s *Service) Delete(ctx context.Context, id string) error {
	head, err := FindHead(ctx, s.backend.Store, id)
	if err != nil {
		return err
	}
	if head.Live() {
		if err := s.checkDeletable(ctx, sequence{s.backend.Store, head.Ref}); err != nil {
			return explain(id, err)
		}
	}
	if err := s.backend.Store.Delete(ctx, head.Ref); err != nil {
		return err
	}
	return s.flush()
}

// checkDeletable gives a run that has only just ended a moment to send what it owes.
func (s *Service) checkDeletable(ctx context.Context, entries sequence) error {
	const grace = 10 * time.Second
	var l *ledger
	err := s.poll(ctx, entries.run, grace, func() (bool, error) {
		tip, err := entries.last(ctx)
		if err != nil {
			return false, err
		}
		l = &tip.Ledger
		return len(l.Jobs) == 0 || !l.ended() && l.first(cancelJob) == nil, nil
	})
	switch {
	case errors.Is(err, ErrDamaged):
		return nil
	case err != nil:
		return err
	case !l.ended():
		return Refuse(ErrConflict, "", "run %s is %s; cancel it before you delete it", entries.run.ID, l.status())
	case len(l.Jobs) > 0:
		return Refuse(ErrConflict, "", "run %s is still retrying its %s job; delete it later", entries.run.ID, l.Jobs[0].Kind)
	}
	return nil
}
