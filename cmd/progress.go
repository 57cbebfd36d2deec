package cmd

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/verbatim/verbatim/modelio"
)

const (
	redrawEvery = 250 * time.Millisecond
	logEvery    = 30 * time.Second
)

// bar draws how much of total is done. The console, not the library, puts it on the screen.
func bar(done, total int64) string {
	drawn := progressbar.NewOptions64(total, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(12),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	_ = drawn.Set64(min(done, total)) // fails only past the total
	_ = drawn.RenderBlank()           // draws the bar even if nothing is done
	return strings.TrimSpace(drawn.String())
}

// timeLeft extrapolates from what was done in the time elapsed.
func timeLeft(doneSinceStart, remaining int64, elapsed time.Duration) string {
	if doneSinceStart <= 0 || remaining <= 0 {
		return ""
	}
	left := time.Duration(float64(elapsed) * float64(remaining) / float64(doneSinceStart))
	if left >= time.Hour {
		return ", " + strings.TrimSuffix(left.Round(time.Minute).String(), "0s") + " left"
	}
	return ", " + left.Round(time.Second).String() + " left"
}

// downloadProgress shows a bar on a terminal, and a line now and then in a log.
type downloadProgress struct {
	con            *console
	first          modelio.Progress // of the current file
	started, shown time.Time
}

func (d *downloadProgress) update(now modelio.Progress) {
	if d.con.quiet {
		return
	}
	if now.File != d.first.File {
		d.first, d.started, d.shown = now, time.Now(), time.Time{}
	}
	const worthALine = 10 << 20
	onTerminal, waited := isTerminal(d.con.stderr), time.Since(d.shown)
	if onTerminal && waited < redrawEvery || !onTerminal && (waited < logEvery || now.Total < worthALine) {
		return
	}
	d.shown = time.Now()
	line := formatSize(now.Done) + " of " + formatSize(now.Total) + timeLeft(now.Done-d.first.Done, now.Total-now.Done, time.Since(d.started))
	if onTerminal {
		d.con.status(bar(now.Done, now.Total) + " " + line + "  " + now.File)
	} else {
		d.con.say("downloading %s: %s", now.File, line)
	}
}

// batchProgress is a run's state at one moment.
type batchProgress struct {
	done, failed, resumed int64
	total                 int64 // 0 if unknown
	tokens                int
	elapsed               time.Duration
}

func (p batchProgress) rate() string {
	return fmt.Sprintf("%.1f tokens/s", float64(p.tokens)/p.elapsed.Seconds())
}

func (p batchProgress) String() string {
	done := count(int(p.done), "record")
	if p.total > 0 {
		done = fmt.Sprintf("%d/%d records", p.done, p.total)
	}
	return fmt.Sprintf("%s, %s, %d failed%s", done, p.rate(), p.failed, timeLeft(p.done-p.resumed, p.total-p.done, p.elapsed))
}

// showProgress reports on stderr until stop is called.
func (o *output) showProgress(tokens func() int) (stop func()) {
	onTerminal := isTerminal(o.con.stderr)
	// A status line would erase a line of output that has no newline yet, or a line being typed.
	garbles := o.con.sharesScreen && o.file == nil && (o.streaming || o.output.null) || isTerminal(o.in.source)
	if o.con.quiet || onTerminal && garbles || !onTerminal && o.in.isSingle() {
		return func() {}
	}
	var total atomic.Int64
	startCounting := sync.OnceFunc(func() {
		go func() { total.Store(int64(o.in.countRecords(o.shard))) }()
	})
	started, resumed, logged := time.Now(), o.done.Load(), time.Now()
	return every(redrawEvery, func() {
		startCounting()
		now := batchProgress{o.done.Load(), o.failed.Load(), resumed, total.Load(), tokens(), time.Since(started)}
		switch {
		case !onTerminal && time.Since(logged) < logEvery:
		case !onTerminal:
			logged = time.Now()
			o.con.say("%v", now)
		case o.in.isSingle():
			o.con.status(count(now.tokens, "token") + ", " + now.rate())
		case now.total > 0:
			o.con.status(bar(now.done, now.total) + " " + now.String())
		default:
			o.con.status(now.String())
		}
	})
}

// every calls tick at each interval. No call is under way or follows once stop returns.
func every(interval time.Duration, tick func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				tick()
			case <-stopped:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		stopped <- struct{}{}
	}
}
