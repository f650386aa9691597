package durable

import (
	"context"
	"errors"
	"time"
)

// retryWindow is how long a model call or a delivery is retried after its first failure.
const retryWindow = 10 * time.Minute

// retry returns the job for the attempt after one that failed just now, unless that would start outside the window.
func (j job) retry(window, atLeast time.Duration) (next job, ok bool) {
	now := time.Now()
	if j.Failures++; j.Failures == 1 {
		j.FailingSince = now.UnixMilli()
	}
	j.Due = now.Add(max(atLeast, backoff(j.Failures, 500*time.Millisecond, window/20))).UnixMilli()
	return j, j.Due <= j.FailingSince+window.Milliseconds()
}

// replace swaps a job for its next attempt, which has a message of its own.
func (e *entry) replace(id int64, attempt job) {
	attempt.Cause, attempt.First = e.Token, attempt.firstAttempt()
	e.Ledger.remove(id)
	e.Ledger.add(attempt)
}

// backoff returns a wait that doubles with each failure up to most, less a random part of up to half.
func backoff(failures int, first, most time.Duration) time.Duration {
	wait := min(first<<min(failures-1, 20), most)
	return wait - time.Duration(float64(wait/2)*float64(newToken())/(1<<32))
}

// persist repeats a write a few times, since to give up may waste a paid reply.
func persist(ctx context.Context, write func() error) error {
	const tries = 5
	for failures := 1; ; failures++ {
		err := write()
		if err == nil || errors.Is(err, ErrNotFound) || failures == tries || sleep(ctx, backoff(failures, 100*time.Millisecond, time.Second)) != nil {
			return err
		}
	}
}
