package kernel

import "math"

// segmentTokens is the length of one chain of attention output.
const segmentTokens = 256

// Queries are the queries of consecutive positions that share one head of keys and values.
type Queries struct {
	Data, Out       []float32 // a position's heads lie together, in Out as in Data
	Stride          int       // from one position to the next in Data
	OutStride       int
	Gap             int // floats that follow each head in Data
	Heads           int
	Position, Count int
	Window          int     // how many positions a query sees, its own included; 0 for all
	Scale           float32 // of the scores
}

// oldest returns the first position that query t sees.
func (q *Queries) oldest(t int) int {
	if q.Window == 0 {
		return 0
	}
	return max(0, q.Position+t+1-q.Window)
}

// reads returns the positions of a segment that query t reads, if any: those it sees, and with a weight
// of zero the earlier ones of their first page.
func (q *Queries) reads(t, segment int) Range {
	return Range{max(segment*segmentTokens, q.oldest(t)&^(PageTokens-1)), min((segment+1)*segmentTokens, q.Position+t+1)}
}

// Segments returns the number of segments up to the last query.
func (q *Queries) Segments() int { return roundUp(q.Position+q.Count, segmentTokens) / segmentTokens }

// Origin returns a position at or before all that the queries read. Counting pages and positions from
// there changes no result.
func (q *Queries) Origin() int { return q.oldest(0) &^ (segmentTokens - 1) }

// Attention is the causal attention of some queries to one head. Several positions are taken together
// only so that they meet each segment of keys and values while it is in the cache: their arithmetic is
// separate. The zero value is ready for Begin, and its memory is reused.
type Attention struct {
	head    Head
	pages   [][]byte
	queries Queries

	memory []float32
	scores grid      // a row for each query
	parts  grid      // a row for each segment and query
	totals []float32 // of each query's weights
}

// Stage is a part of an Attention's work. Its tasks may run concurrently, once the stage before is done.
type Stage int

const (
	scoring Stage = iota
	weighing
	mixing
	summing
	// Stages is their number.
	Stages
)

// Begin sets the work to do.
func (a *Attention) Begin(h Head, pages [][]byte, q Queries) {
	a.head, a.pages, a.queries = h, pages, q
	rows := a.Tasks(weighing)
	a.scores.stride = roundUp(q.Position+q.Count, PageTokens) + 16 // the extra line spreads rows over cache sets
	a.parts.stride = roundUp(h.Size, sheetWidth)
	scores, parts := rows*a.scores.stride, a.Tasks(mixing)*rows*a.parts.stride
	a.memory = Resize(a.memory, scores+parts+rows)
	a.scores.data, a.parts.data, a.totals = a.memory[:scores], a.memory[scores:][:parts], a.memory[scores+parts:]
}

// Tasks returns the number of tasks in a stage: one for each segment or for each query.
func (a *Attention) Tasks(stage Stage) int {
	if stage == scoring || stage == mixing {
		return a.queries.Segments()
	}
	return a.queries.Count * a.queries.Heads
}

// Run does all the work on this thread.
func (a *Attention) Run() {
	for stage := range Stages {
		for task := range a.Tasks(stage) {
			a.Do(stage, task)
		}
	}
}

// Do does one task.
func (a *Attention) Do(stage Stage, task int) {
	switch q := &a.queries; stage {
	case weighing:
		t := task / q.Heads
		a.totals[task] = softmaxWeights(a.scores.from(task, 0).data, Range{q.oldest(t), q.Position + t + 1}, q.Scale)
	case summing:
		a.sum(task)
	default:
		for t := range q.Count {
			if r := q.reads(t, task); r.Len() > 0 {
				a.read(stage, task, t, r)
			}
		}
	}
}

// read takes the queries of one position through the keys or the values of some positions of a segment.
func (a *Attention) read(stage Stage, segment, t int, positions Range) {
	h, q := a.head, &a.queries
	scores, pages := a.scores.from(t*q.Heads, positions.Start), a.pages[positions.Start/PageTokens:]
	if stage == scoring {
		h.score(scores, grid{q.Data[t*q.Stride:], h.Size + q.Gap}, q.Heads, pages, positions.Len())
		return
	}
	for dimension := 0; dimension < h.Size; dimension += sheetWidth {
		h.mix(a.parts.from((segment*q.Count+t)*q.Heads, dimension), scores, q.Heads, pages, positions.Len(), dimension)
	}
}

// sum adds a query's parts in ascending order, and divides once.
func (a *Attention) sum(row int) {
	q, size := &a.queries, a.head.Size
	out := q.Out[row/q.Heads*q.OutStride+row%q.Heads*size:][:size]
	clear(out)
	for segment := range q.Segments() {
		if q.reads(row/q.Heads, segment).Len() > 0 {
			Add(out, a.parts.from(segment*len(a.totals)+row, 0).data)
		}
	}
	Scale(out, out, 1/a.totals[row])
}

// softmaxWeights turns some scores of a row into weights under their maximum, and returns their sum, which
// is NaN if a score is not finite. It pads the row with neutral values so that routines cover all of it.
func softmaxWeights(scores []float32, seen Range, scale float32) float32 {
	first, end := seen.Start&^(PageTokens-1), roundUp(seen.End, 16)
	before, after := scores[first:seen.Start], scores[seen.End:end]
	fill(before, scores[seen.Start])
	fill(after, scores[seen.Start])
	scores = scores[first:end]
	largest := Max(scores)
	if math.IsNaN(float64(largest)) {
		return largest
	}
	fill(before, float32(math.Inf(-1)))
	fill(after, float32(math.Inf(-1)))
	return Exp(scores, scores, largest, scale)
}

func fill(x []float32, value float32) {
	for i := range x {
		x[i] = value
	}
}
