package record

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// maxColumns is the width of an Excel sheet.
const maxColumns = 16384

// noSeparator is for a table of one column: no line holds one, so commas are text.
const noSeparator = '\n'

var (
	errOpenQuote  = errors.New(`a quote (") opens a cell and is not closed; close it, or quote the whole cell and double the quotes in it`)
	errAfterQuote = errors.New(`text follows a cell's closing quote ("); quote the whole cell and double the quotes in it`)
	errTooWide    = fmt.Errorf("the row has more than %d cells", maxColumns)
)

// dialect is how a table's rows are split. encoding/csv cannot do this job: after a stray quote
// it has consumed the rows that follow, without limit.
type dialect struct {
	separator byte
	padded    bool // spaces around unquoted cells are layout, as in "id, prompt"
	width     int  // no cell beyond this many may span lines
}

type row struct {
	cells  []string
	end    int // the offset of its last line's end
	err    error
	padded int // how many separators in a row, from the first, have a space after them
}

func (r row) filled() int {
	n := 0
	for _, cell := range r.cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}

// split parses the row that starts at an offset, and consumes nothing. A row that fails is
// just its first line, so that the lines after a stray quote are read as rows again.
func (d dialect) split(in *input, start int) row {
	limit := start + maxRecordBytes
	firstEnd := in.lineEnd(start, limit)
	if firstEnd > limit {
		return row{end: firstEnd, err: errTooLong}
	}
	r := row{end: firstEnd}
	for at := start; at <= r.end; at++ {
		if len(r.cells) == maxColumns {
			return row{cells: r.cells, end: firstEnd, err: errTooWide}
		}
		rest := in.window[at:r.end]
		if len(r.cells) == r.padded+1 && bytes.HasPrefix(rest, []byte(" ")) {
			r.padded++
		}
		if opening := len(rest) - len(bytes.TrimLeft(rest, " ")); opening < len(rest) && rest[opening] == '"' {
			cellLimit := limit
			if len(r.cells) >= d.width {
				cellLimit = r.end
			}
			cell, next, end, err := d.quotedCell(in, at+opening+1, r.end, cellLimit)
			if err == nil {
				r.cells, at, r.end = append(r.cells, cell), next, end
				continue
			}
			// Tab-separated files and lists are often written with no quoting at all.
			if !errors.Is(err, errAfterQuote) || d.separator != '\t' && d.separator != noSeparator {
				return row{cells: r.cells, end: firstEnd, err: err}
			}
		}
		if i := bytes.IndexByte(rest, d.separator); i >= 0 {
			rest = rest[:i]
		}
		at += len(rest)
		if d.padded {
			rest = bytes.Trim(rest, " ")
		}
		r.cells = append(r.cells, string(rest))
	}
	return r
}

// quotedCell reads from just after an opening quote, on a line that ends at end. It returns the
// offsets of the separator or line end after the cell, and of the end of the cell's last line.
func (d dialect) quotedCell(in *input, start, end, limit int) (cell string, next, lastEnd int, err error) {
	firstEnd := end
	for at := start; ; {
		i := bytes.IndexByte(in.window[at:end], '"')
		if i < 0 {
			if at = end + 1; at > limit || !in.has(at) {
				return "", 0, 0, errOpenQuote
			}
			if end = in.lineEnd(at, limit); end > limit {
				return "", 0, 0, errOpenQuote
			}
			continue
		}
		quote := at + i
		if quote+1 < end && in.window[quote+1] == '"' {
			at = quote + 2
			continue
		}
		next = end - len(bytes.TrimLeft(in.window[quote+1:end], " "))
		switch {
		case next == end || in.window[next] == d.separator:
			return strings.ReplaceAll(string(in.window[start:quote]), `""`, `"`), next, end, nil
		case end == firstEnd:
			return "", 0, 0, errAfterQuote
		}
		return "", 0, 0, errOpenQuote
	}
}

// trim removes the padding of a name or an id, no-break spaces included.
func trim(text string) string { return strings.Trim(text, " \t\n\u00a0") }
