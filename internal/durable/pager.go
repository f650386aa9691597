package durable

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A page of events or of the record ends at whichever of these it reaches first.
// It holds at least one, however large.
const (
	pageLength = 10_000
	pageBytes  = 2 << 20
)

// pager walks the entries from a cursor, which is an entry's number and a place in that entry.
type pager[T any] struct {
	sequence
	// extract gets a nil body for an entry that is damaged.
	extract func(*entry, *body) []T
	size    func(T) int

	seq   int64
	index int
	page  []T
	bytes int
	ended bool
}

func newPager[T any](entries sequence, cursor string, size func(T) int, extract func(*entry, *body) []T) (*pager[T], error) {
	p := &pager[T]{sequence: entries, extract: extract, size: size, seq: 1, page: []T{}}
	if cursor != "" {
		_, err := fmt.Sscanf(strings.TrimPrefix(cursor, p.tag()), "%d-%d", &p.seq, &p.index)
		if err != nil || p.cursor() != cursor || p.seq < 1 || p.index < 0 {
			return nil, Refuse(ErrInvalid, "cursor", "the cursor is not one that run %s gave", p.run.ID)
		}
	}
	return p, nil
}

// tag ties a cursor to one life of the run.
func (p *pager[T]) tag() string { return p.run.Incarnation[:6] + "-" }

func (p *pager[T]) cursor() string { return fmt.Sprintf("%s%d-%d", p.tag(), p.seq, p.index) }

func (p *pager[T]) fill(ctx context.Context) error {
	for {
		items, more, err := p.store.Read(ctx, p.run, p.seq, pageItems)
		if err != nil {
			return err
		}
		for _, item := range items {
			if full, err := p.take(ctx, item); full || err != nil {
				return err
			}
		}
		if !more {
			return nil
		}
	}
}

func (p *pager[T]) take(ctx context.Context, item Item) (full bool, err error) {
	var b *body
	e, err := p.decode(item)
	if err == nil {
		p.ended = p.ended || e.Ledger.ended()
		b, err = p.open(ctx, e)
	}
	if errors.Is(err, ErrDamaged) {
		b = nil
	} else if err != nil {
		return false, err
	}
	values := p.extract(e, b)
	for ; p.index < len(values); p.index++ {
		p.bytes += p.size(values[p.index]) + lineOverhead
		if len(p.page) == pageLength || len(p.page) > 0 && p.bytes > pageBytes {
			return true, nil
		}
		p.page = append(p.page, values[p.index])
	}
	p.seq, p.index = item.Seq+1, 0
	return false, nil
}
