package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type attention struct {
	arch.Attention
	qkv       []*linear
	output    *linear
	rope      *rope // nil for none
	firstHead kernel.Head
}

func (l *loader) attention(spec arch.Attention, firstHead kernel.Head) attention {
	return attention{
		Attention: spec, firstHead: firstHead, rope: l.rope(spec.Rope),
		qkv:    []*linear{l.linear(spec.Query), l.linear(spec.Key), l.linear(spec.Value)},
		output: l.linear(spec.Output),
	}
}

// head returns where a head of keys and values lies in a page.
func (a *attention) head(i int) kernel.Head {
	h := a.firstHead
	h.Offset += i * h.Bytes()
	return h
}

// cacheJob rotates queries and keys, and stores keys and values.
type cacheJob struct {
	*pass
	*attention
}

func (p *pass) remember(a *attention) {
	p.jobs.cache = cacheJob{p, a}
	p.pool.Run(pieces(len(p.rows), rowsPerTask), &p.jobs.cache)
}

func (j *cacheJob) Do(worker, task int) {
	rows := nth(task, rowsPerTask, len(j.rows))
	for i := rows.Start; i < rows.End; i++ {
		r, vectors := j.rows[i], j.pass.qkv.row(i)
		if j.rope != nil {
			for head := range j.Heads + j.KVHeads {
				j.rope.rotate(vectors[head*j.HeadSize:], i)
			}
		}
		page := j.spans[r.span].Pages[r.position/PageTokens]
		keys, values := vectors[j.Query.Rows:], vectors[j.Query.Rows+j.Key.Rows:]
		for head := range j.KVHeads {
			j.head(head).Store(page, r.position, keys[head*j.HeadSize:], values[head*j.HeadSize:], &j.workers[worker].scratch)
		}
	}
}

// attentionJob has a task for each run of rows and each share of the query heads of one key head.
type attentionJob struct {
	*pass
	*attention
	runs   []kernel.Range
	shares int
}

// attend sets hidden to the attention output of each row.
func (p *pass) attend(a *attention) {
	p.hidden.resize(len(p.rows), a.Query.Rows)
	j := &p.jobs.attention
	*j = attentionJob{pass: p, attention: a, runs: p.runs(j.runs, p.allRows(), rowsPerTask)}
	// Query heads stay together, so that their keys are read once, unless that leaves threads idle.
	tasks := len(j.runs) * a.KVHeads
	j.shares = max(1, min(a.Heads/a.KVHeads, p.pool.Threads()/tasks))
	p.pool.Run(tasks*j.shares, j)
}

func (j *attentionJob) Do(worker, task int) {
	run, share, head := j.runs[task%len(j.runs)], task/len(j.runs)%j.shares, task/len(j.runs)/j.shares
	group, first := j.Heads/j.KVHeads, j.rows[run.Start]
	from, to := head*group+share*group/j.shares, head*group+(share+1)*group/j.shares
	queries := &j.pass.qkv
	j.head(head).Attend(j.spans[first.span].Pages, kernel.Queries{
		Data: queries.data[run.Start*queries.width+from*j.HeadSize:], Stride: queries.width,
		Out: j.hidden.data[run.Start*j.hidden.width+from*j.HeadSize:], OutStride: j.hidden.width,
		Heads: to - from, Position: first.position, Count: run.Len(), Scale: j.Scale,
	}, &j.workers[worker].scratch)
}
