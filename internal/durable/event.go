package durable

import (
	"context"
	"encoding/json"
	"time"
)

// The kinds of event that the host adds to the engine's. They have no task and no seq.
const (
	// EventModelError reports a failed attempt at a model call. Its members are
	// effect, role, class, status, detail, attempt and, if there will be another, retry_at.
	EventModelError = "model_error"
	// EventsLost stands for the events of a stored entry that is damaged.
	EventsLost = "events_lost"
)

// Event reports a run's progress. In JSON the members of Data stand beside the others.
type Event struct {
	Kind      string          `json:"kind"`
	Execution string          `json:"execution"`
	Section   string          `json:"section"`
	Task      string          `json:"task,omitempty"`
	Seq       *uint64         `json:"seq,omitempty"`
	Step      int64           `json:"step"`
	Time      time.Time       `json:"time"`
	Data      json.RawMessage `json:"-"`
}

type plainEvent Event

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) {
	object, err := json.Marshal(plainEvent(e))
	if err != nil || len(e.Data) <= len("{}") {
		return object, err
	}
	object[len(object)-1] = ','
	return append(object, e.Data[1:]...), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(object []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(object, &members); err != nil {
		return err
	}
	*e = Event{}
	err := json.Unmarshal(object, (*plainEvent)(e))
	for _, name := range []string{"kind", "execution", "section", "task", "seq", "step", "time"} {
		delete(members, name)
	}
	if err == nil && len(members) > 0 {
		e.Data, err = json.Marshal(members)
	}
	return err
}

// EventPage is some of a run's events. Cursor is always set, and resumes after them.
type EventPage struct {
	Events []Event `json:"events"`
	Cursor string  `json:"cursor"`
}

// Events returns the events after a cursor, waiting up to patience for a first
// one unless the run has ended. An empty page means that the caller has caught up.
func (s *Service) Events(ctx context.Context, id, cursor string, patience time.Duration) (*EventPage, error) {
	return withRun(ctx, s, id, func(head Head, entries sequence) (*EventPage, error) {
		p, err := newPager(entries, cursor, func(e Event) int { return len(e.Data) }, func(e *entry, b *body) []Event {
			if b == nil {
				return []Event{{Kind: EventsLost, Execution: id, Time: timeOf(e.Time)}}
			}
			return eventsOf(head.Ref, e, b)
		})
		if err != nil {
			return nil, err
		}
		p.ended = head.Status.Ended()
		err = s.poll(ctx, head.Ref, patience, func() (bool, error) {
			err := p.fill(ctx)
			return len(p.page) > 0 || p.ended, err
		})
		return &EventPage{Events: p.page, Cursor: p.cursor()}, err
	})
}

func eventsOf(run Ref, e *entry, b *body) []Event {
	events := make([]Event, len(b.Events))
	for i := range b.Events {
		stored := &b.Events[i]
		events[i] = Event{
			Kind: stored.Kind, Execution: run.ID, Section: stored.Section, Task: stored.Task,
			Step: e.Ledger.Steps, Time: timeOf(e.Time), Data: stored.Data,
		}
		if stored.Task != "" {
			events[i].Seq = &stored.Seq
		}
	}
	return events
}
