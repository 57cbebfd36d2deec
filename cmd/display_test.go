package cmd

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

func TestControlCharactersAreSpelledOut(t *testing.T) {
	assert.Equal(t, `\x1b]0;title\x07 \r \u009b2J \u007f \x9b`+"\n\té🦙\ufffd", inert("\x1b]0;title\a \r \u009b2J \x7f \x9b\n\té🦙\ufffd"))

	var decoded string
	require.NoError(t, json.Unmarshal([]byte(inert("\"\u009b\x7f\"")), &decoded))
	assert.Equal(t, "\u009b\x7f", decoded, "JSON on a terminal keeps its meaning")
}

func token(id int, text string, probability float64) generate.Token {
	return generate.Token{ID: id, Bytes: []byte(text), Logprob: float32(math.Log(probability))}
}

func TestHeldBackTextGetsItsOwnTokensColor(t *testing.T) {
	var p painter
	p.add(token(1, "a", 0.9))
	p.add(token(2, "\xc3", 0.1))
	assert.Equal(t, "\x1b[32ma\x1b[0m", p.paint("a"))
	p.add(token(3, "\xa9\x1bb", 0.6))
	assert.Equal(t, "\x1b[31mé\x1b[0m\x1b[36m\\x1bb\x1b[0m", p.paint("é\x1bb"))
}

func TestTerminalTableAlignsAndWraps(t *testing.T) {
	was := token(436, " was", 0.72)
	was.Top = []generate.Token{was, token(592, " were", 0.13), token(9, "\n", 0.05), token(7, " lived", 0.0001)}
	parts := []scored{
		{"prompt", []generate.Token{token(1, "Once", 1), token(2, "日本", 0.004)}},
		{"completion", []generate.Token{was}},
	}
	assert.Equal(t, `
prompt          id  probability        logprob
"Once"           1
"日本"           2  ··········   0.4%   -5.521

completion      id  probability        logprob  alternatives
" was"         436  ███████···  72.0%   -0.329  " were" 13.0%  "\n" 5.0%
                                                " lived" <0.1%
`, terminalTable(parts, false, 80))
	assert.Equal(t, `
completion      id  probability        logprob
" was"         436  ███████···  72.0%   -0.329
  " were" 13.0%  "\n" 5.0%  " lived" <0.1%
`, terminalTable(parts[1:], false, 50))
}

func TestBatchProgressLeavesResumedRecordsOutOfTheTimeLeft(t *testing.T) {
	progress := batchProgress{done: 600, resumed: 500, failed: 2, total: 1000, tokens: 3000, elapsed: time.Minute}
	assert.Equal(t, "600/1000 records, 50.0 tokens/s, 2 failed, 4m0s left", progress.String())
	progress.total = 100_000
	assert.Equal(t, "600/100000 records, 50.0 tokens/s, 2 failed, 16h34m left", progress.String())
	progress.total = 0
	assert.Equal(t, "600 records, 50.0 tokens/s, 2 failed", progress.String())
	assert.Equal(t, "50% |██████      |", bar(5, 10))
}

func TestADownloadInALogIsAPlainLine(t *testing.T) {
	var log strings.Builder
	progress := downloadProgress{con: newConsole(nil, nil, &log)}
	progress.update(modelio.Progress{File: "config.json", Total: 700})
	for done := range int64(4) {
		progress.update(modelio.Progress{File: "model\x1b.safetensors", Done: done << 20, Total: 256 << 20})
	}
	assert.Equal(t, "verbatim: downloading model\\x1b.safetensors: 0 B of 256 MiB\n", log.String())
}
