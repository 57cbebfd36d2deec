package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
)

type attention struct {
	*arch.Attention
	cache
	inputs []*linear // queries, and then keys and values unless they are another layer's
	output *linear

	// These are nil if the layer lacks them.
	rope                          *rope
	queryNorm, keyNorm, valueNorm *norm
}

func (l *loader) attention(spec *arch.Attention, c cache) *attention {
	a := &attention{Attention: spec, cache: c, inputs: []*linear{l.linear(spec.Query)}, rope: l.rope(spec.Rope)}
	if spec.Key.Name != "" {
		a.inputs = append(a.inputs, l.linear(spec.Key), l.linear(spec.Value))
	}
	a.output = l.linear(spec.Output)
	a.queryNorm, a.keyNorm = l.norm(spec.QueryNorm, spec.HeadSize), l.norm(spec.KeyNorm, spec.HeadSize)
	if spec.NormalizeValues {
		a.valueNorm = constantNorm(spec.HeadSize, 1, spec.KeyNorm.Epsilon)
	}
	return a
}

func (a *attention) matrices() ([]*linear, *linear) { return a.inputs, a.output }

// queryStride is the distance from one query head to the next, past its gate if it has one.
func (a *attention) queryStride() int { return a.Query.Rows / a.Heads }

// cacheJob normalises and rotates queries and keys, and stores keys and values.
type cacheJob struct {
	*pass
	*attention
}

func (a *attention) remember(p *pass) *activations {
	p.jobs.cache = cacheJob{p, a}
	p.eachRow(&p.jobs.cache)
	return &p.projected
}

func (j *cacheJob) doRow(w *worker, i int) {
	r, vectors := j.rows[i], j.projected.row(i)
	for head := range j.Heads {
		j.prepare(vectors[head*j.queryStride():][:j.HeadSize], j.queryNorm, r)
	}
	if j.rope != nil && j.rope.Growth != 0 {
		kernel.Scale(vectors, vectors[:j.Query.Rows], j.rope.growth(r.position))
	}
	if len(j.inputs) == 1 {
		return
	}
	page := j.page(&j.spans[r.span], r.position/PageTokens)
	for head := range j.KVHeads {
		key := vectors[j.Query.Rows+head*j.HeadSize:][:j.HeadSize]
		value := vectors[j.Query.Rows+j.Key.Rows+head*j.HeadSize:][:j.HeadSize]
		j.prepare(key, j.keyNorm, r)
		j.head(head).Store(page, r.position, key, w.normalized(j.valueNorm, value), &w.scratch)
	}
}

func (a *attention) prepare(head []float32, n *norm, r row) {
	if n != nil {
		n.apply(head, head)
	}
	if a.rope != nil {
		a.rope.rotate(head, r.index)
	}
}

// attentionJob has a task for each run of rows and each share of the query heads of one key head.
type attentionJob struct {
	*pass
	*attention
	runs   []kernel.Range
	shares int
}

func (a *attention) recall(p *pass) {
	p.hidden.resize(len(p.rows), a.Heads*a.HeadSize)
	j := &p.jobs.attention
	*j = attentionJob{pass: p, attention: a, runs: p.runs(j.runs, p.allRows(), rowsPerTask)}
	// Query heads stay together, so that their keys are read once, unless that leaves threads idle.
	tasks := len(j.runs) * a.KVHeads
	j.shares = max(1, min(a.Heads/a.KVHeads, p.pool.Threads()/tasks))
	p.pool.Run(tasks*j.shares, j)
}

func (j *attentionJob) Do(worker, task int) {
	run, share, head := j.runs[task%len(j.runs)], task/len(j.runs)%j.shares, task/len(j.runs)/j.shares
	group, first, w := j.Heads/j.KVHeads, j.rows[run.Start], &j.workers[worker]
	from, to := head*group+share*group/j.shares, head*group+(share+1)*group/j.shares
	q := kernel.Queries{
		Data: j.projected.data[run.Start*j.projected.width+from*j.queryStride():], Stride: j.projected.width,
		Out: j.hidden.data[run.Start*j.hidden.width+from*j.HeadSize:], OutStride: j.hidden.width, Gap: j.queryStride() - j.HeadSize,
		Heads: to - from, Position: first.position, Count: run.Len(), Window: j.Window, Scale: j.Scale,
	}
	read := kernel.Range{Start: q.Origin(), End: q.Position + q.Count}
	q.Position -= read.Start
	j.head(head).Attend(j.pages(&j.spans[first.span], read, w), q, &w.scratch)
	if !j.Gated {
		return
	}
	for i := run.Start; i < run.End; i++ {
		for h := from; h < to; h++ {
			gate := j.projected.row(i)[h*j.queryStride()+j.HeadSize:][:j.HeadSize]
			kernel.Sigmoid(gate)
			kernel.Multiply(j.hidden.row(i)[h*j.HeadSize:][:j.HeadSize], gate)
		}
	}
}
