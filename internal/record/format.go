package record

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// Format is a kind of input file. The zero value leaves the choice to the file's name and first line.
type Format string

// The values of --input-format.
const (
	Text  Format = "text"
	JSONL Format = "jsonl"
	JSON  Format = "json"
	CSV   Format = "csv"
	TSV   Format = "tsv"
)

// formats holds both extensions and names.
var formats = map[string]Format{
	"text": Text, "txt": Text, "jsonl": JSONL, "ndjson": JSONL, "json": JSON, "csv": CSV, "tsv": TSV, "tab": TSV,
}

// ParseFormat reads the value of --input-format, which may be empty.
func ParseFormat(name string) (Format, error) {
	format, ok := formats[strings.ToLower(name)]
	if !ok && name != "" {
		return "", errors.New("must be text, jsonl, json, csv or tsv")
	}
	return format, nil
}

func formatByExtension(path string) Format {
	return formats[strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))]
}

// formatByContent tells JSON from prose such as "[INST] Hi".
func formatByContent(in *input) Format {
	switch firstMarks(in) {
	case `{"`, "{'", "{}":
		return JSONL
	case "[{", `["`, "[]", "[\n", "{\n":
		return JSON
	}
	return Text
}

// firstMarks returns the first two characters that are not white space. A line end counts
// as the second, so it never waits for a second line.
func firstMarks(in *input) string {
	var marks []byte
	for i := 0; len(marks) < 2 && i < readBytes && in.has(i); i++ {
		if c := in.window[i]; c != ' ' && c != '\t' && (c != '\n' || marks != nil) {
			marks = append(marks, c)
		}
	}
	return string(marks)
}

const exportAsCSV = `save the sheet as "CSV UTF-8"`

var signatures = []struct{ prefix, advice string }{
	{"PK\x03\x04", "this is an .xlsx, .ods or other zip file; " + exportAsCSV + ", or unzip it"},
	{"\xD0\xCF\x11\xE0", "this is an .xls or other Office file; " + exportAsCSV},
	{"PAR1\x15", "this is a Parquet file; export it as JSONL or CSV"},
	{"\x1F\x8B", "this is a gzip file; pipe it through gzip -dc"},
	{"\x28\xB5\x2F\xFD", "this is a zstd file; pipe it through zstd -dc"},
	{"%PDF-", "this is a PDF file; extract its text first"},
	{"\x89PNG", "this is an image; only text is supported"},
	{`{\rtf`, "this is a rich text file; save it as plain text"},
}

// refuseBinary judges by the start of the first line, which is all that it may wait for.
func refuseBinary(in *input) error {
	const most = 512
	// A JSON value need not be followed by a line end.
	if !in.has(0) || (in.window[0] == '[' || in.window[0] == '{') && in.has(1) && in.window[1] != 0 && in.window[1] != '\\' {
		return nil
	}
	end := min(in.lineEnd(0, most), most)
	head := in.window[:end]
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.prefix)) {
			return errors.New(s.advice)
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return errors.New("the first line has NUL bytes, so this is a binary file or UTF-16 with no byte-order mark; save it as UTF-8 text")
	}
	if !utf8.Valid(head) && bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }) {
		return errors.New("this is a binary file; give text, JSONL, JSON, CSV or TSV")
	}
	return nil
}
