package nightly

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// glance is the longest that the daemon sleeps. Timers stand still while a
// machine is suspended and ignore a clock that is set, so it reads the clock
// again, and the config with it.
const glance = 15 * time.Second

// A Schedule says when nights start.
type Schedule struct {
	// Name differs between two schedules that do.
	Name string
	// Next returns the first start after a time, in the schedule's zone.
	Next func(after time.Time) time.Time
}

// after skips the second coming of an hour when the clocks go back.
func (s Schedule) after(t time.Time) time.Time {
	for next := s.Next(t); ; next = s.Next(next) {
		begin, _ := next.ZoneBounds()
		_, was := begin.Add(-time.Second).Zone()
		_, is := next.Zone()
		if begin.IsZero() || next.Sub(begin) >= time.Duration(was-is)*time.Second {
			return next
		}
	}
}

// A Daemon runs nights on a schedule, one at a time.
type Daemon struct {
	Store *store.Store
	// Schedule reads the schedule afresh. While it fails, the last one holds.
	Schedule func() (Schedule, error)
	Night    func(context.Context) (review.NightReport, error)
	Log      *slog.Logger
	// Now defaults to time.Now.
	Now func() time.Time

	schedule Schedule
	watch    store.Watch

	mu     sync.Mutex
	status status
}

// Start claims the store, which only one daemon may, and reads where the last one stopped.
func (d *Daemon) Start() (release func(), err error) {
	if d.schedule, err = d.Schedule(); err != nil {
		return nil, err
	}
	if release, err = d.Store.Lock("the daemon"); err != nil {
		return nil, fmt.Errorf("only one daemon can run on a store: %w", err)
	}
	if d.watch, err = d.Store.Watch(); err == nil {
		err = d.recall()
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Run follows the schedule until ctx ends. It begins with a night if told to,
// or if one was cut short or any number were missed.
func (d *Daemon) Run(ctx context.Context, atOnce bool) {
	cut, err := unfinished(d.Store, d.now())
	if err != nil {
		d.Log.Error("the last night cannot be read", "error", err)
	}
	for atOnce = atOnce || cut.N > 0; ctx.Err() == nil; atOnce = false {
		next := d.plan()
		if wait := next.Sub(d.now()); wait > 0 && !atOnce {
			select {
			case <-ctx.Done():
			case <-time.After(min(wait, glance)):
			}
			continue
		}
		// Starts that pass during a night are skipped. One that is cut short
		// leaves the watch, and so is due when the next daemon starts.
		if d.run(ctx); ctx.Err() == nil {
			d.advance()
		}
	}
	d.Log.Info("stopped")
}

// now has no monotonic reading, so that it compares as the wall clock does.
func (d *Daemon) now() time.Time {
	if d.Now != nil {
		return d.Now().Round(0)
	}
	return time.Now().Round(0)
}

// plan returns the first start that has not been dealt with.
func (d *Daemon) plan() time.Time {
	problem := ""
	if s, err := d.Schedule(); err != nil {
		problem = err.Error()
	} else {
		d.schedule = s
	}
	// A new schedule owes no night. Nor may a clock that was once far ahead hold nights off.
	if d.watch.Schedule != d.schedule.Name || d.watch.Until.Sub(d.now()) > 24*time.Hour {
		d.advance()
	}
	next := d.schedule.after(d.watch.Until)
	var was status
	d.update(func(s *status) { was, s.ConfigError, s.Next = *s, problem, next })
	switch {
	case problem == was.ConfigError:
	case problem != "":
		d.Log.Error("the config cannot be read, so the last schedule holds", "error", problem)
	default:
		d.Log.Info("the config can be read again")
	}
	if !next.Equal(was.Next) {
		d.Log.Info("next night", "at", next, "schedule", d.schedule.Name)
	}
	return next
}

func (d *Daemon) advance() {
	d.watch = store.Watch{Schedule: d.schedule.Name, Until: d.now()}
	if err := d.Store.PutWatch(d.watch); err != nil {
		d.Log.Error("the schedule's place cannot be stored", "error", err)
	}
}

func (d *Daemon) run(ctx context.Context) {
	d.Log.Info("night started")
	d.update(func(s *status) { s.Running = true })
	n, err := d.guarded(ctx)
	if ctx.Err() != nil {
		d.Log.Info("night interrupted; the next start goes on with it", "night", n.N)
		return
	}
	d.update(func(s *status) { s.record(n, err, d.now()) })
	attrs := []any{"night", n.N, "summary", n.Summary, "trials", n.Cost.Trials, "tokens", n.Cost.Usage.Tokens(), "dollars", n.Cost.Usage.Dollars, "seconds", n.Cost.Seconds}
	if n.Request != nil {
		attrs = append(attrs, "request", n.Request.Summary)
	}
	if len(n.Notes) > 0 {
		attrs = append(attrs, "notes", n.Notes)
	}
	switch {
	case err != nil:
		d.Log.Error("night failed", append(attrs, "error", err)...)
	case len(n.Problems) > 0:
		d.Log.Warn("night ended", append(attrs, "problems", n.Problems)...)
	default:
		d.Log.Info("night ended", attrs...)
	}
}

func (d *Daemon) guarded(ctx context.Context) (n review.NightReport, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	return d.Night(ctx)
}
