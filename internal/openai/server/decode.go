package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/verbatim/verbatim/internal/openai"
)

// harmless are the fields of OpenAI's and other servers' clients that cannot change a result.
var harmless = []string{
	"user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key", "prompt_cache_retention",
	"prediction", "parallel_tool_calls", "cache_prompt", "request_id",
}

// neutral holds, for fields that are not supported, the values that ask for nothing.
var neutral = map[string][]string{
	"tools": {"[]"}, "tool_choice": {`"none"`, `"auto"`}, "functions": {"[]"}, "function_call": {`"none"`, `"auto"`},
	"best_of": {"1"}, "suffix": {`""`}, "modalities": {`["text"]`}, "echo": {"false"},
	"stop_token_ids": {"[]"}, "use_beam_search": {"false"}, "include_stop_str_in_output": {"false"}, "add_generation_prompt": {"true"},
}

// decode reads the body into the struct that target points to, a field at a
// time so that an error can name it. A field that nothing reads is refused.
func (x *exchange) decode(route string, target any) error {
	body, err := x.body()
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) {
		return refuse(http.StatusBadRequest, "invalid_json", "the body is not UTF-8; encode it so")
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(body, &values); errors.As(err, new(*json.SyntaxError)) {
		return refuse(http.StatusBadRequest, "invalid_json", "the body is not JSON: %v", err)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "invalid_json", "the body must be a JSON object")
	}
	fields := fieldsOf(reflect.ValueOf(target).Elem(), route)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var value bytes.Buffer
		_ = json.Compact(&value, values[name]) // it is known to be JSON
		switch field, known := fields[name]; {
		case value.String() == "null":
		case known:
			if err := decodeField(name, value.Bytes(), field); err != nil {
				return err
			}
		case !slices.Contains(harmless, name) && !slices.Contains(neutral[name], value.String()):
			name = fmt.Sprintf("%.100s", name)
			return &refusal{http.StatusBadRequest, "unsupported_parameter", name, fmt.Sprintf("%s is not supported at %s; leave it out", name, x.r.URL.Path)}
		}
	}
	return nil
}

// fieldsOf gives pointers to the fields that route takes, by their JSON names.
func fieldsOf(object reflect.Value, route string) map[string]any {
	fields := map[string]any{}
	for field, value := range object.Fields() {
		if only := field.Tag.Get("route"); only == "" || only == route {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fields[name] = value.Addr().Interface()
		}
	}
	return fields
}

func decodeField(name string, value []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if _, isConstraint := target.(**openai.StructuredOutputs); isConstraint {
		decoder.DisallowUnknownFields() // a kind that was passed over would give free text
	}
	if decoder.Decode(target) != nil {
		return badField(name, "must be %s, not %.60s", expected(target), value)
	}
	return nil
}

func expected(target any) string {
	switch target.(type) {
	case *bool, **bool:
		return "true or false"
	case *int, **int:
		return "a whole number"
	case **float64:
		return "a finite number"
	case *string:
		return "a string"
	case **openai.Seed:
		return "a whole number from 0, or -1 for a random one"
	case *openai.Strings:
		return "a string or a list of strings"
	case *openai.TokenIDs:
		return "a list of token ids"
	case *openai.Prompts:
		return "a string, a list of token ids, or a list of those"
	case *map[int]float64:
		return `an object of token ids and numbers, such as {"42": -5}`
	case **openai.StreamOptions:
		return `an object such as {"include_usage": true}`
	case **openai.ResponseFormat:
		return `an object such as {"type": "json_object"}`
	case **openai.StructuredOutputs:
		return "an object with one of json, json_object, regex and choice"
	}
	return "an object"
}
