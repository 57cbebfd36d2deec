package job

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/job/result"
	"github.com/verbatim/verbatim/internal/kernel"
)

// JSONL is the encoding with one JSON object a line.
type JSONL struct {
	// Model may wait for the weights to be hashed.
	Model     func() (result.Model, error)
	Precision result.Precision

	resumedRef string
}

// Header is empty.
func (*JSONL) Header() []byte { return nil }

// Encode gives a result's or an error's line.
func (j *JSONL) Encode(outcome Outcome) ([]byte, error) {
	if outcome.Err != nil {
		return EncodeError(outcome)
	}
	line, err := j.blankResult(outcome.Task)
	if err != nil {
		return nil, err
	}
	line.SetOutput(outcome.Result)
	return result.Encode(line)
}

// blankResult is a task's result without what the engine makes.
func (j *JSONL) blankResult(task Task) (result.Result, error) {
	model, err := j.Model()
	model.Ref = cmp.Or(j.resumedRef, model.Ref)
	line := result.Result{
		Type: result.TypeResult, Format: result.Format, Index: task.Index, ID: task.ID, Sample: task.Sample,
		Messages: task.RawMessages, PromptTokenIDs: task.Resolved.PromptTokenIDs,
		Params: result.Params{Options: task.Resolved.Sampling, Settings: task.Resolved.Settings, Precision: j.Precision},
		Model:  model, Numerics: kernel.Numerics, InputSHA256: task.SHA256, Meta: task.Meta,
	}
	if task.Messages == nil && task.PromptTokenIDs == nil {
		line.Prompt = &task.Prompt
		if !utf8.ValidString(task.Prompt) {
			line.Prompt, line.PromptBytes = new(result.ValidText(task.Prompt)), []byte(task.Prompt)
		}
	}
	return line, err
}

// EncodeError gives the line that stands in the place of a failure.
func EncodeError(outcome Outcome) ([]byte, error) {
	line := result.Error{
		Type: result.TypeError, Index: outcome.Index, ID: outcome.ID, Line: outcome.Line,
		InputSHA256: outcome.SHA256, Error: outcome.Err.Error(),
	}
	if outcome.Task.Err == nil {
		line.Sample = &outcome.Sample
	}
	return result.Encode(line)
}

// EncodeChunk gives the line for a streamed token, or nothing if there is no token.
func EncodeChunk(task Task, chunk generate.Chunk) ([]byte, error) {
	if chunk.Token == nil {
		return nil, nil
	}
	line := result.Token{
		Type: result.TypeToken, Index: task.Index, ID: task.ID, Sample: task.Sample,
		TokenID: chunk.Token.ID, Text: chunk.Text, Reasoning: chunk.Reasoning,
	}
	if result.On(task.Resolved.Settings.Logprobs) {
		line.Logprob, line.Top = &chunk.Token.Logprob, result.Logprobs(chunk.Token.Top)
	}
	return result.Encode(line)
}

func (*JSONL) readLine(file *bufio.Reader) ([]byte, error) { return file.ReadBytes('\n') }

func (*JSONL) couldStartFile(torn []byte) bool { return result.IsStartOfLine(torn) }

// keptLine has the fields of results, errors and a shard's last line.
type keptLine struct {
	result.Result
	Sample *int                       `json:"sample"`
	Params map[string]json.RawMessage `json:"params"`
	Shard  int                        `json:"shard"`
	Shards int                        `json:"shards"`
}

func (j *JSONL) parse(text []byte) (kept, error) {
	var line keptLine
	if _, err := result.Parse(text); err != nil {
		return kept{}, err
	}
	if err := json.Unmarshal(text, &line); err != nil {
		return kept{}, err
	}
	switch line.Type {
	case result.TypeShard:
		return kept{closes: &Shard{line.Shard, line.Shards}}, nil
	case result.TypeError:
		return kept{failed: true, check: line.checkError}, nil
	case result.TypeResult:
		var seed uint64
		if json.Unmarshal(line.Params["seed"], &seed) != nil {
			return kept{}, errors.New("its params have no seed")
		}
		return kept{seed: &seed, check: func(task Task) error { return j.checkResult(&line, task) }}, nil
	}
	return kept{}, fmt.Errorf("a %q line, which -o does not write", line.Type)
}

func (line *keptLine) checkPlace(task Task) error {
	switch sample := *cmp.Or(line.Sample, new(0)); {
	case line.Index != task.Index || sample != task.Sample:
		return changed("the input, --shard or --samples changed: it holds record %d, sample %d, where record %d, sample %d belongs",
			line.Index, sample, task.Index, task.Sample)
	case line.InputSHA256 != task.SHA256:
		return changed("the input changed: record %d is not the one that was run", task.Index)
	}
	return nil
}

func (line *keptLine) checkError(task Task) error {
	if err := line.checkPlace(task); err != nil {
		return err
	}
	if couldRun := line.Sample != nil; couldRun != (task.Err == nil) {
		return changed("the model or the settings changed: record %d would no longer fail as it did", task.Index)
	}
	return nil
}

func (j *JSONL) checkResult(line *keptLine, task Task) error {
	want, err := j.blankResult(task)
	switch {
	case err != nil:
		return err
	case line.Model.SHA256 != want.Model.SHA256:
		return changed("the model changed: it was %s, with other weights", line.Model.Ref)
	case line.Numerics != want.Numerics || line.Format != want.Format:
		return changed("it has numerics version %d and format %d, and this build writes %d and %d",
			line.Numerics, line.Format, want.Numerics, want.Format)
	}
	if err := line.checkPlace(task); err != nil {
		return err
	}
	if task.Err != nil {
		return changed("the settings changed: record %d would now fail: %v", task.Index, task.Err)
	}
	if err := checkParams(line.Params, want.Params); err != nil {
		return err
	}
	if !slices.Equal(line.PromptTokenIDs, want.PromptTokenIDs) || !bytes.Equal(line.Meta, want.Meta) {
		return changed("the settings changed: --prompt-template makes something else of record %d", task.Index)
	}
	j.resumedRef = line.Model.Ref // the same weights may have moved; one file keeps one name
	return nil
}

func checkParams(was map[string]json.RawMessage, params result.Params) error {
	encoded, err := result.Encode(params)
	if err != nil {
		return err
	}
	var now map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &now); err != nil {
		return err
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(was))) {
		if !bytes.Equal(was[name], now[name]) {
			return changed("the settings changed: %s was %.60s and is now %.60s",
				name, cmp.Or(string(was[name]), "unset"), cmp.Or(string(now[name]), "unset"))
		}
	}
	return nil
}
