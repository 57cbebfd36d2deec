package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ardanlabs/jinja"

	"github.com/verbatim/verbatim/internal/chat/jinja2"
)

// A RecordTemplate makes a prompt from a record's fields. It is safe for concurrent use.
type RecordTemplate struct{ program *jinja2.Template }

// ParseRecordTemplate reads a Jinja template over a record's fields.
func ParseRecordTemplate(source string) (*RecordTemplate, error) {
	program, err := jinja2.Compile(source, true)
	if err != nil {
		return nil, fmt.Errorf("prompt template: %w", err)
	}
	if program.UsesClock() {
		return nil, errors.New("prompt template: strftime_now is only for chat templates; write the date itself")
	}
	return &RecordTemplate{program}, nil
}

// Render fills the template from a JSON object. Each field is a variable, and so is the whole, as
// `record`. Using a field that the record lacks is an error that names it.
func (t *RecordTemplate) Render(recordJSON []byte) (string, error) {
	if !json.Valid(recordJSON) || bytes.TrimSpace(recordJSON)[0] != '{' {
		return "", errors.New("prompt template: the record is not a JSON object")
	}
	record := mark(fromJSON(recordJSON), nil)
	vars := map[string]jinja.Value{"record": record}
	maps.Copy(vars, record.AsDict().Data)
	text, err := t.program.Render(vars, time.Time{})
	if err != nil {
		return "", fmt.Errorf("prompt template: %w (the record's fields are %.200s)", err, fmt.Sprintf("%q", record.AsDict().Keys))
	}
	return jinja2.Plain(text), nil
}
