package llm

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// defaultRetries loses one call in two million when a fifth of tries fail.
	defaultRetries = 8
	firstPause     = 25 * time.Millisecond
	longestPause   = time.Minute
	// maxTimeouts is low because each may take minutes, and may be billed.
	maxTimeouts = 3
	// dialPatience is how long a call waits for a server that is not there.
	dialPatience = 1500 * time.Millisecond
	// limitPatience is how long a call waits on a service that serves nobody.
	limitPatience = 5 * time.Minute
)

// A retrier decides, for one call, whether and when to try again.
type retrier struct {
	start    time.Time
	throttle *throttle
	left     int // retries; waiting out a rate limit uses none
	tries    int
	timeouts int
	down     time.Time // when the server was first unreachable
	pauses   *backoff.ExponentialBackOff
}

// again reports whether the try that was sent at that time and ended in f is
// worth another, and pauses before it.
func (r *retrier) again(ctx context.Context, f *fault, sent time.Time) bool {
	r.tries++
	switch f.kind {
	case adapted:
		return true
	case limited:
		return r.waitOut(f, sent)
	case timedOut:
		r.timeouts++
		return r.timeouts < maxTimeouts && r.pause(ctx, 0)
	case unreachable:
		if r.down.IsZero() {
			r.down = sent
		}
		return time.Since(r.down) < dialPatience && r.pause(ctx, 0)
	case transient:
		return r.pause(ctx, f.retryAfter)
	default:
		return false
	}
}

// waitOut leaves the waiting to the throttle, which the next try must pass.
func (r *retrier) waitOut(f *fault, sent time.Time) bool {
	if f.retryAfter > limitPatience {
		f.kind, f.hint = fatal, "the service asks for a wait of "+f.retryAfter.Round(time.Second).String()+"; run again then, or raise the account's limit"
		return false
	}
	f.hint = "lower concurrency, or raise the account's rate limit"
	starved := r.throttle.tighten(sent, f.retryAfter)
	return r.left > 0 && min(starved, time.Since(r.start)) < limitPatience
}

func (r *retrier) pause(ctx context.Context, atLeast time.Duration) bool {
	if r.left <= 0 {
		return false
	}
	r.left--
	if r.pauses == nil {
		r.pauses = &backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: longestPause}
	}
	return sleep(ctx, max(r.pauses.NextBackOff(), min(atLeast, longestPause))) == nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
