package openai

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(stream string) (events []string, err error) {
	for data, err := range Events(strings.NewReader(stream)) {
		if err != nil {
			return events, err
		}
		events = append(events, string(data))
	}
	return events, nil
}

func TestOnlyAWholeStreamEndsWithoutAnError(t *testing.T) {
	const stream = ": ping\r\n\r\nevent: message\r\ndata:{\"a\":\r\ndata:1}\r\n\r\ndata: {}\n\n\ndata: [DONE]"
	events, err := read(stream)
	require.NoError(t, err)
	assert.Equal(t, []string{"{\"a\":\n1}", "{}"}, events)
	for cut := range len(stream) {
		before, err := read(stream[:cut])
		assert.ErrorIs(t, err, ErrCut, cut)
		assert.Subset(t, events, before, cut)
	}
}

func TestAByteOrderMarkAndEmptyEventsLoseNothing(t *testing.T) {
	events, err := read("\uFEFFdata: 1\n\n" + strings.Repeat("data: \n\n", 1<<18) + "data: 2\n\n" + LastEvent)
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "2"}, events)
}

func TestTheFormsOfAPrompt(t *testing.T) {
	for text, want := range map[string]Prompts{
		`"a"`:         {{Text: "a"}},
		`["a","b"]`:   {{Text: "a"}, {Text: "b"}},
		`[1,2]`:       {{IDs: []int{1, 2}}},
		`[[1],[2,3]]`: {{IDs: []int{1}}, {IDs: []int{2, 3}}},
	} {
		var got Prompts
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got)
		written, err := json.Marshal(got)
		require.NoError(t, err)
		assert.JSONEq(t, text, string(written))
	}
	for _, text := range []string{`5`, `{}`, `[1,"a"]`, `[1.5]`, `[1,null]`, `[[1,null]]`} {
		assert.Error(t, json.Unmarshal([]byte(text), new(Prompts)), text)
	}
}

func TestPartOfACharacterSurvivesAsText(t *testing.T) {
	assert.Equal(t, `bytes:\x20\xe2\x80`, TokenText([]byte(" \xe2\x80")))
	for _, token := range []string{"é", " \xe2\x80", "bytes:", "bytes:ff", `bytes:\x41`} {
		assert.Equal(t, token, string(TokenBytes(TokenText([]byte(token)))))
	}
}
