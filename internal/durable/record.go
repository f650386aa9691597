package durable

import (
	"context"
	"encoding/json"
	"time"

	"runvil/engine"
)

// The types of RecordLine. Only an effect and an answer come from the engine.
const (
	// LineStart opens the record. Its data has seed, started_at, prompt_hash and, for a fork, forked_from.
	LineStart  = "start"
	LineEffect = "effect"
	LineAnswer = "answer"
	// LineOperator says who answered the question with that effect number.
	LineOperator = "operator"
	LineCancel   = "cancel"
	LineStop     = "stop"
	// LineOutcome closes the record. Its data is the engine's outcome.
	LineOutcome = "outcome"
	// LinesLost stands for the lines of a stored entry that is damaged.
	LinesLost = "lost"
)

// RecordLine is one line of a run's record.
type RecordLine struct {
	Type   string    `json:"type"`
	Effect uint64    `json:"effect,omitempty"`
	Step   int64     `json:"step"`
	Time   time.Time `json:"time"`
	// By is the caller behind a start, an operator's answer, a cancel or a stop.
	By   string          `json:"by,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
}

// RecordPage is some of a run's record, paged as events are.
type RecordPage struct {
	Record []RecordLine `json:"record"`
	Cursor string       `json:"cursor"`
}

// Record returns the lines of the run's record after a cursor.
func (s *Service) Record(ctx context.Context, id, cursor string) (*RecordPage, error) {
	return withRun(ctx, s, id, func(_ Head, entries sequence) (*RecordPage, error) {
		p, err := newPager(entries, cursor, func(l RecordLine) int { return len(l.Data) }, linesOf)
		if err != nil {
			return nil, err
		}
		err = p.fill(ctx)
		return &RecordPage{Record: p.page, Cursor: p.cursor()}, err
	})
}

func linesOf(e *entry, b *body) []RecordLine {
	if b == nil {
		return []RecordLine{{Type: LinesLost, Time: timeOf(e.Time)}}
	}
	stored := b.Lines
	if b.Outcome != nil {
		stored = append(stored, line{Type: LineOutcome, Data: outcomeData(b.Outcome)})
	}
	lines := make([]RecordLine, len(stored))
	for i, l := range stored {
		lines[i] = RecordLine{Type: l.Type, Effect: uint64(l.Effect), Step: e.Ledger.Steps, Time: timeOf(e.Time), By: l.By, Data: l.Data}
	}
	return lines
}

// outcomeData leaves out a text that is too large for a line, as the engine does. The run object still has it.
func outcomeData(outcome *engine.Outcome) []byte {
	const maxMemberBytes, piece = 17 << 20, 64 << 10
	member, text := "result", outcome.Result
	if outcome.Failure != nil {
		member, text = "error", outcome.Failure.Message
	}
	size := 0
	// Escapes can make a text six times as long, so it is measured in pieces.
	for ; text != ""; text = text[min(piece, len(text)):] {
		size += len(must(json.Marshal(text[:min(piece, len(text))]))) - len(`""`)
	}
	if size <= maxMemberBytes {
		return must(json.Marshal(outcome))
	}
	return must(json.Marshal(map[string]any{"status": outcome.Status, member: map[string]int{"omitted_bytes": size}}))
}
