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
// only so that they share the reading of each segment of keys and values: their arithmetic is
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
		a.readSegment(stage, task)
	}
}

// readSegment takes the queries through the keys or the values of a segment: all heads of a position
// at once or, where that fills the registers better, one head of all positions.
func (a *Attention) readSegment(stage Stage, segment int) {
	q := &a.queries
	first, last := q.reads(0, segment), q.reads(q.Count-1, segment)
	// A score that nobody wants does no harm, but a value would join a chain.
	if (stage == scoring || first == last) && q.Heads*callsFor(q.Count) < q.Count*callsFor(q.Heads) {
		for head := range q.Heads {
			a.read(stage, segment, Range{first.Start, last.End}, queryRun{head, q.Heads, q.Count, q.Stride})
		}
		return
	}
	for t := range q.Count {
		a.read(stage, segment, q.reads(t, segment), queryRun{t * q.Heads, 1, q.Heads, a.head.Size + q.Gap})
	}
}

// queryRun is some queries at even steps. They are numbered by position, and then by head.
type queryRun struct {
	first, step, count int
	stride             int // in Data
}

func (a *Attention) read(stage Stage, segment int, positions Range, r queryRun) {
	if positions.Len() <= 0 {
		return
	}
	h, q := a.head, &a.queries
	scores, pages := a.scores.from(r.first, positions.Start).every(r.step), a.pages[positions.Start/PageTokens:]
	if stage == scoring {
		data := q.Data[r.first/q.Heads*q.Stride+r.first%q.Heads*(h.Size+q.Gap):]
		h.score(scores, grid{data, r.stride}, r.count, pages, positions.Len())
		return
	}
	for dimension := 0; dimension < h.Size; dimension += sheetWidth {
		h.mix(a.parts.from(segment*len(a.totals)+r.first, dimension).every(r.step), scores, r.count, pages, positions.Len(), dimension)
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
