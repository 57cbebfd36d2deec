package nn

import (
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
)

// experts is a [layers.Experts] that is ready to run.
type experts struct {
	*layers.Experts
	routers  []*linear // the router, and the shared expert's gate if it has one
	networks []*mlp    // the shared expert comes last
	perRow   int       // how many of them a row goes through
}

func (b *builder) experts(source *layers.Experts) *experts {
	if source == nil {
		return nil
	}
	e := &experts{Experts: source, routers: b.linearsOf(source.Router, source.SharedGate), perRow: source.TopK}
	for _, network := range source.Networks {
		e.networks = append(e.networks, b.mlp(network))
	}
	if source.Shared != nil {
		e.networks = append(e.networks, b.mlp(source.Shared))
		e.perRow++
	}
	return e
}

// widestInner returns the larger of the inner sizes of the routed experts and the shared one.
func (e *experts) widestInner() int {
	return max(e.networks[0].innerSize(), e.networks[len(e.networks)-1].innerSize())
}

// expertsJob runs each expert once for all the rows that chose it. The choices are sorted by expert, and a choice's
// place in that order is its slot: its row in pass.mlpInner and pass.expertOutputs.
type expertsJob struct {
	*pass
	*experts
	after *layers.Norm // of the whole result

	choices  []choice // [rows, perRow]
	rowOf    []int    // by slot
	nextSlot []int    // by expert, while the choices are being sorted
	groups   []group

	tasksPerGroup int
	innerDone     bool // the phase is that of the down projections

	routing routingJob
	summing summingJob
}

// group is consecutive slots of one expert.
type group struct {
	*mlp
	norm  *layers.Norm // of its input
	slots kernel.Range
}

// addExperts adds a mixture of experts to the residual stream.
func (p *pass) addExperts(e *experts, after *layers.Norm) {
	j := &p.jobs.experts
	j.pass = p
	j.experts = e
	j.after = after
	j.routing = routingJob{expertsJob: j}
	j.summing = summingJob{expertsJob: j}

	p.setInput(&p.residual, p.allRows(), e.RouterNorm, e.routers...)
	p.matmul(&p.routerLogits, e.routers...)
	j.choices = kernel.Resize(j.choices, len(p.rows)*e.perRow)
	p.eachRow(&j.routing)
	j.sortByExpert()

	p.mlpInner.resize(len(j.choices), e.widestInner())
	p.expertOutputs.resize(len(j.choices), p.residual.width)
	j.innerDone = false
	j.runPhase(p.mlpInner.width)
	j.innerDone = true
	j.runPhase(p.expertOutputs.width)
	p.eachRow(&j.summing)
}

// runPhase computes up to that many outputs of each group.
func (j *expertsJob) runPhase(outputs int) {
	if len(j.rows) <= fewRows {
		j.tasksPerGroup = ceilDiv(outputs, taskOutputs)
		j.pool.Run(len(j.groups)*j.tasksPerGroup, (*streamingExpertsJob)(j))
		return
	}
	// Each task makes its own copy of a group's input, so groups are cut only as far as the threads need.
	j.tasksPerGroup = ceilDiv(8*(j.pool.Threads()-1)+1, len(j.groups))
	j.pool.Run(len(j.groups)*j.tasksPerGroup, j)
}

func (j *expertsJob) choicesOf(row int) []choice { return j.choices[row*j.perRow:][:j.perRow] }

type routingJob struct{ *expertsJob }

func (j *routingJob) doRow(w *worker, i int) {
	choices := j.choicesOf(i)
	logits := j.routerLogits.row(i)
	route(&j.Routing, choices, logits, w.buffer(j.Count))
	if j.Shared == nil {
		return
	}
	shared := choice{expert: j.Count, weight: 1}
	if j.SharedGate != nil {
		kernel.Sigmoid(logits[j.Count:])
		shared.weight = logits[j.Count]
	}
	choices[j.TopK] = shared
}

// sortByExpert gives each choice its slot, by a counting sort, and cuts the slots into groups.
func (j *expertsJob) sortByExpert() {
	j.nextSlot = kernel.Resize(j.nextSlot, len(j.networks))
	counts := j.nextSlot
	clear(counts)
	for _, c := range j.choices {
		counts[c.expert]++
	}

	j.groups = j.groups[:0]
	first := 0
	for expert, count := range counts {
		end := first + count
		norm := j.RoutedNorm
		if expert == j.Count {
			norm = j.SharedNorm
		}
		for start := first; start < end; start += taskTokens {
			slots := kernel.Range{Start: start, End: min(start+taskTokens, end)}
			j.groups = append(j.groups, group{mlp: j.networks[expert], norm: norm, slots: slots})
		}
		j.nextSlot[expert] = first
		first = end
	}

	j.rowOf = kernel.Resize(j.rowOf, len(j.choices))
	for i := range j.choices {
		c := &j.choices[i]
		c.slot = j.nextSlot[c.expert]
		j.nextSlot[c.expert]++
		j.rowOf[c.slot] = i / j.perRow
	}
}

// Do computes a share of one group's outputs, in either of the two phases.
func (j *expertsJob) Do(worker, task int) {
	share := task % j.tasksPerGroup
	j.compute(&j.workers[worker], j.groups[task/j.tasksPerGroup], kernel.Range{Start: share, End: share + 1})
}

// streamingExpertsJob is an expertsJob with few rows, as a [pool.RangeJob].
type streamingExpertsJob expertsJob

func (j *streamingExpertsJob) Do(worker, task int) { j.DoRange(worker, task, task+1) }

func (j *streamingExpertsJob) DoRange(worker, start, end int) {
	for start < end {
		first := start % j.tasksPerGroup
		shares := kernel.Range{Start: first, End: min(first+end-start, j.tasksPerGroup)}
		(*expertsJob)(j).compute(&j.workers[worker], j.groups[start/j.tasksPerGroup], shares)
		start += shares.Len()
	}
}

// compute computes some of the tasksPerGroup shares of a group's outputs.
func (j *expertsJob) compute(w *worker, g group, shares kernel.Range) {
	size := g.innerSize()
	if j.innerDone {
		size = g.down.Rows()
	}
	pieces := ceilDiv(size, taskOutputs)
	from := shares.Start * pieces / j.tasksPerGroup * taskOutputs
	to := min(shares.End*pieces/j.tasksPerGroup*taskOutputs, size)
	if from >= to {
		return
	}
	j.gather(g, w)
	tokens := kernel.Range{End: g.slots.Len()}
	step := taskOutputs
	if tokens.Len() <= fewRows {
		step = size
	}
	for start := from; start < to; start += step {
		outputs := kernel.Range{Start: start, End: min(start+step, to)}
		if j.innerDone {
			g.down.mul(j.expertOutputs.from(g.slots.Start, start), &w.input, outputs, tokens, w)
		} else {
			g.inner(j.mlpInner.from(g.slots.Start, start), &w.input, outputs, tokens, w)
		}
	}
}

// gather sets the worker's input to what a group multiplies in this phase.
func (j *expertsJob) gather(g group, w *worker) {
	if j.innerDone {
		w.input.reset(g.slots.Len(), g.down)
		for t := range g.slots.Len() {
			w.input.Set(t, j.mlpInner.row(g.slots.Start+t))
		}
		return
	}
	w.input.reset(g.slots.Len(), g.inputs...)
	for t, row := range j.rowOf[g.slots.Start:g.slots.End] {
		w.input.Set(t, w.normalized(g.norm, j.residual.row(row)))
	}
}

// summingJob adds a row's experts in the order of its choices, whatever order they ran in.
type summingJob struct{ *expertsJob }

func (j *summingJob) doRow(w *worker, i int) {
	sum := w.buffer(j.residual.width)
	clear(sum)
	choices := j.choicesOf(i)
	for _, c := range choices[:j.TopK] {
		j.addOutput(sum, c, nil)
	}
	normalizeInPlace(j.AfterRouted, sum)
	if j.Shared != nil {
		j.addOutput(sum, choices[j.TopK], j.AfterShared)
	}
	normalizeInPlace(j.after, sum)
	kernel.Add(j.residual.row(i), sum)
}

func (j *summingJob) addOutput(sum []float32, c choice, norm *layers.Norm) {
	output := j.expertOutputs.row(c.slot)
	normalizeInPlace(norm, output)
	kernel.Scale(output, output, c.weight)
	kernel.Add(sum, output)
}
