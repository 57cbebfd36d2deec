package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/verbatim/verbatim/internal/job/result"
)

// ShardFile is one input of Merge.
type ShardFile struct {
	Name string
	io.Reader
}

// Merge writes the lines of all shards in input order, which gives the bytes of
// the unsharded run. It writes all that it finds, and then reports what is missing.
func Merge(out io.Writer, files []ShardFile) error {
	var shards []*shardReader
	waiting := map[int]*shardReader{} // by the index of the shard's next line
	advance := func(shard *shardReader) error {
		more, err := shard.advance()
		if err != nil || !more {
			return err
		}
		if other := waiting[shard.next.Index]; other != nil {
			return fmt.Errorf("%s and %s both hold record %d; give each shard of one run once", other.name, shard.name, shard.next.Index)
		}
		waiting[shard.next.Index] = shard
		return nil
	}
	for _, file := range files {
		shard := &shardReader{name: file.Name, lines: result.NewReader(file, file.Name), sum: sha256.New()}
		shards = append(shards, shard)
		if err := advance(shard); err != nil {
			return err
		}
	}

	var missing gaps
	wanted := 0
	for index := 0; len(waiting) > 0; {
		shard := waiting[index]
		if shard == nil {
			if index++; waiting[index] == nil {
				index = slices.Min(slices.Collect(maps.Keys(waiting)))
			}
			continue
		}
		missing.add(wanted, index)
		wanted = index + 1
		line := asWritten(shard.next.JSON)
		shard.sum.Write(line)
		if _, err := out.Write(line); err != nil {
			return err
		}
		delete(waiting, index)
		if err := advance(shard); err != nil {
			return err
		}
	}
	return checkComplete(shards, missing, wanted)
}

// asWritten undoes what an editor may have done to the white space of a line of valid JSON.
func asWritten(text []byte) []byte {
	var line bytes.Buffer
	_ = json.Compact(&line, text)
	return append(line.Bytes(), '\n')
}

// checkComplete compares what was merged, which ends before record end, with what the shards' last lines promise.
func checkComplete(shards []*shardReader, missing gaps, end int) error {
	var first *shardReader
	var unfinished []string
	finished := map[int]bool{}
	for _, shard := range shards {
		if shard.end == nil {
			unfinished = append(unfinished, shard.name)
			continue
		}
		if first == nil {
			first = shard
		}
		if what := mismatch(first.end, shard.end); what != "" {
			return fmt.Errorf("%s and %s are not shards of one run: %s", first.name, shard.name, what)
		}
		finished[shard.end.Shard] = true
	}

	var problems []string
	if first != nil {
		missing.add(end, first.end.Records)
	}
	if missing.count > 0 {
		problems = append(problems, "missing "+missing.describe("record"))
	}
	if len(unfinished) > 0 {
		problems = append(problems, `no closing "shard" line in `+strings.Join(unfinished, ", ")+" (finish with --shard and --resume)")
	} else if first != nil && missing.count > 0 {
		var absent gaps
		from := 0
		for _, shard := range append(slices.Sorted(maps.Keys(finished)), first.end.Shards) {
			absent.add(from, shard)
			from = shard + 1
		}
		if absent.count > 0 {
			problems = append(problems, fmt.Sprintf("no file for %s of %d", absent.describe("shard"), first.end.Shards))
		}
	}
	for _, shard := range shards {
		switch {
		case shard.end == nil:
		case shard.end.Lines != shard.count:
			problems = append(problems, fmt.Sprintf("%s was written with %d results and now has %d", shard.name, shard.end.Lines, shard.count))
		case shard.end.LinesSHA256 != hex.EncodeToString(shard.sum.Sum(nil)):
			problems = append(problems, shard.name+" was edited or damaged after it was written (verbatim verify can find a changed result)")
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

func mismatch(a, b *result.Shard) string {
	switch {
	case a.Shards != b.Shards:
		return fmt.Sprintf("one is of %d shards, the other of %d", a.Shards, b.Shards)
	case a.Records != b.Records || a.InputSHA256 != b.InputSHA256:
		return "their inputs differ"
	case a.ModelSHA256 != b.ModelSHA256:
		return "their models differ"
	case a.Numerics != b.Numerics:
		return "their numerics versions differ"
	case a.SettingsSHA256 != b.SettingsSHA256:
		return "their settings differ"
	}
	return ""
}

// shardReader steps through the results and errors of one shard.
type shardReader struct {
	name  string
	lines *result.Reader
	next  result.Line
	count int
	sum   hash.Hash     // of the lines so far
	end   *result.Shard // nil until the closing line is read
}

func (s *shardReader) advance() (more bool, err error) {
	for {
		line, err := s.lines.Next()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, result.ErrTorn) && s.end == nil:
			return false, nil
		case err != nil:
			return false, err
		case s.end != nil:
			return false, fmt.Errorf(`%s:%d: this line follows the closing "shard" line; give each shard as its own file`, s.name, line.Number)
		case line.Type == result.TypeShard:
			if err := json.Unmarshal(line.JSON, &s.end); err != nil {
				return false, fmt.Errorf("%s:%d: %w", s.name, line.Number, err)
			}
		case line.Type != result.TypeResult && line.Type != result.TypeError:
			return false, fmt.Errorf("%s:%d: a %q line, not a result; write shards with -o", s.name, line.Number, line.Type)
		case line.Index < s.next.Index:
			return false, fmt.Errorf("%s:%d: out of input order; write shards with -o", s.name, line.Number)
		default:
			s.next = line
			s.count++
			return true, nil
		}
	}
}

// gaps counts missing numbers and remembers the first few.
type gaps struct {
	first []string
	count int
}

// add notes the numbers in [from, to).
func (g *gaps) add(from, to int) {
	const named = 20
	for n := from; n < to && len(g.first) < named; n++ {
		g.first = append(g.first, strconv.Itoa(n))
	}
	g.count += max(to-from, 0)
}

func (g *gaps) describe(noun string) string {
	if g.count > 1 {
		noun += "s"
	}
	text := noun + " " + strings.Join(g.first, ", ")
	if more := g.count - len(g.first); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
