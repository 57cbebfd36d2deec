package nn

import (
	"slices"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
)

// attention is a mixer. A row of its input is the queries, then the keys and values if the layer has its own, and then
// the outputs of Gate if it has one.
type attention struct {
	*layers.Attention
	cache kvCache
	rope  *rope // nil for none
}

func (b *builder) attention(source *layers.Attention, place backend.LayerLayout) mixer {
	a := &attention{
		Attention: source,
		cache:     newKVCache(b.layout, place.KV, source.HeadSize),
		rope:      b.rope(source.Rope),
	}
	if source.Latent != nil {
		return b.latentAttention(a)
	}
	return a
}

// queryStride is the distance from one query head to the next, past its gate if it has one.
func (a *attention) queryStride() int {
	if a.Gated {
		return 2 * a.HeadSize
	}
	return a.HeadSize
}

func (a *attention) writeCache(p *pass) *activations {
	j := &p.jobs.cache
	*j = cacheJob{pass: p, attention: a, runs: p.cutIntoRuns(j.runs, p.allRows(), pageTokens)}
	if p.tooFew(len(j.runs) * a.KVHeads) {
		j.runs = p.cutIntoRuns(j.runs, p.allRows(), runRows)
	}
	p.pool.Run(len(j.runs)*a.KVHeads, j)
	return &p.mixerInput
}

// runRows is how many rows of a prompt attend together.
const runRows = 8

// cacheJob normalises and rotates queries and keys in place, and stores keys and values. It has a task for each run of
// rows and each KV head. Runs are long if there are enough, since the keys of neighbouring rows share cache lines.
type cacheJob struct {
	*pass
	*attention
	runs []kernel.Range
}

func (j *cacheJob) Do(worker, task int) {
	run := j.runs[task%len(j.runs)]
	kvHead := task / len(j.runs)
	for i := run.Start; i < run.End; i++ {
		j.prepareQueries(i, kvHead)
		if j.Key != nil {
			j.store(&j.workers[worker], i, kvHead)
		}
	}
}

// prepareQueries treats those of a row's queries that share a KV head.
func (j *cacheJob) prepareQueries(i, kvHead int) {
	r := j.rows[i]
	stride := j.queryStride()
	size := j.Heads / j.KVHeads * stride
	queries := j.mixerInput.row(i)[kvHead*size:][:size]
	for at := 0; at < size; at += stride {
		j.normalizeAndRotate(queries[at:][:j.HeadSize], j.QueryNorm, r)
	}
	if j.rope != nil && j.rope.QueryScaleBeta != 0 {
		kernel.Scale(queries, queries, j.rope.queryScale(r.position))
	}
}

func (j *cacheJob) store(w *worker, i, kvHead int) {
	r := j.rows[i]
	keys := j.mixerInput.row(i)[j.Heads*j.queryStride():]
	values := keys // in latent attention
	if j.Value != nil {
		values = keys[j.Key.Rows:]
	}
	key := keys[kvHead*j.HeadSize:][:j.HeadSize]
	j.normalizeAndRotate(key, j.KeyNorm, r)
	value := w.normalized(j.ValueNorm, values[kvHead*j.HeadSize:][:j.HeadSize])
	page := j.cache.page(j.sequenceOf(i), r.position/pageTokens)
	j.cache.head(kvHead).Store(page, r.position, key, value, &w.scratch)
}

func (a *attention) normalizeAndRotate(head []float32, norm *layers.Norm, r row) {
	normalizeInPlace(norm, head)
	if a.rope != nil {
		a.rope.rotate(head, r.index)
	}
}

func (a *attention) readCache(p *pass) {
	p.mixerOutput.resize(len(p.rows), a.Heads*a.HeadSize)
	j := &p.jobs.attention
	j.pass = p
	j.attention = a
	j.runs = p.cutIntoRuns(j.runs, p.allRows(), runRows)
	parts := len(j.runs) * a.KVHeads
	if j.worthSplitting(parts) {
		j.runSplit(parts)
	} else {
		p.pool.Run(parts, j)
	}
	if a.Gated || a.Gate != nil {
		p.eachRow((*gateJob)(j))
	}
}

// attentionJob has a part for each run of rows and each KV head, so that the query heads which share those keys read
// them once. Usually a part is one task. If parts are too few to keep the threads busy, each is split into stages of
// smaller tasks, and every stage is a phase.
type attentionJob struct {
	*pass
	*attention
	runs []kernel.Range

	// These are used only when parts are split.
	parts        []attentionPart
	stage        kernel.Stage
	tasksPerPart int // as many as the largest part has in this stage
}

// attentionPart is the memory for one part.
type attentionPart struct {
	kernel.Attention
	pages [][]byte
}

// worthSplitting reports whether parts are few, and some of them long. Split parts all need their memory at once,
// so it also keeps that within what the workers' own parts may take.
func (j *attentionJob) worthSplitting(parts int) bool {
	if !j.tooFew(parts) || len(j.rows)*j.KVHeads > runRows*j.pool.Threads() {
		return false
	}
	return slices.ContainsFunc(j.runs, func(run kernel.Range) bool {
		q, _ := j.queries(run, 0)
		return q.Segments() > 1
	})
}

// queries returns a run's queries to one KV head, and the positions that they read.
func (j *attentionJob) queries(run kernel.Range, kvHead int) (q kernel.Queries, read kernel.Range) {
	groupSize := j.Heads / j.KVHeads
	firstHead := kvHead * groupSize
	q = kernel.Queries{
		Data:      j.mixerInput.from(run.Start, firstHead*j.queryStride()).data,
		Stride:    j.mixerInput.width,
		Gap:       j.queryStride() - j.HeadSize,
		Out:       j.mixerOutput.from(run.Start, firstHead*j.HeadSize).data,
		OutStride: j.mixerOutput.width,
		Heads:     groupSize,
		Position:  j.rows[run.Start].position,
		Count:     run.Len(),
		Window:    j.Window,
		Scale:     j.Scale,
	}
	if j.Sinks != nil {
		q.Sinks = j.Sinks[firstHead:]
	}
	read = kernel.Range{Start: q.Origin(), End: q.Position + q.Count}
	q.Position -= read.Start // the kernel counts from the first page that it is given
	return q, read
}

func (j *attentionJob) beginPart(a *attentionPart, part int) {
	run := j.runs[part%len(j.runs)]
	kvHead := part / len(j.runs)
	q, read := j.queries(run, kvHead)
	a.Begin(j.cache.head(kvHead), j.cache.pages(j.sequenceOf(run.Start), read, &a.pages), q)
}

func (j *attentionJob) Do(worker, part int) {
	a := &j.workers[worker].attention
	j.beginPart(a, part)
	a.Run()
}

func (j *attentionJob) runSplit(parts int) {
	j.parts = slices.Grow(j.parts[:0], parts)[:parts]
	for part := range j.parts {
		j.beginPart(&j.parts[part], part)
	}
	for stage := range kernel.Stages {
		j.stage = stage
		j.tasksPerPart = 0
		for part := range j.parts {
			j.tasksPerPart = max(j.tasksPerPart, j.parts[part].Tasks(stage))
		}
		j.pool.Run(parts*j.tasksPerPart, (*stageJob)(j))
	}
}

// stageJob is one stage of all the split parts.
type stageJob attentionJob

func (j *stageJob) Do(_, task int) {
	part := &j.parts[task/j.tasksPerPart]
	taskOfPart := task % j.tasksPerPart
	if taskOfPart < part.Tasks(j.stage) {
		part.Do(j.stage, taskOfPart)
	}
}

// gateJob multiplies each head's output by its gate.
type gateJob attentionJob

func (j *gateJob) doRow(_ *worker, i int) {
	for head := range j.Heads {
		output := j.mixerOutput.row(i)[head*j.HeadSize:][:j.HeadSize]
		gate := j.gate(j.mixerInput.row(i), head)
		kernel.Sigmoid(gate)
		if len(gate) == len(output) {
			kernel.Multiply(output, gate)
		} else {
			kernel.Scale(output, output, gate[0])
		}
	}
}

// gate finds a head's gate in a row of the input. It has a number for each dimension, or one for all.
func (a *attention) gate(in []float32, head int) []float32 {
	if a.Gated {
		return in[head*a.queryStride()+a.HeadSize:][:a.HeadSize]
	}
	size := a.Gate.Rows / a.Heads
	return in[len(in)-a.Gate.Rows+head*size:][:size]
}
