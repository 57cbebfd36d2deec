package chat

import (
	"bytes"
	"encoding/json"

	"github.com/ardanlabs/jinja"

	"github.com/verbatim/verbatim/internal/chat/jinja2"
)

// fromGo goes through JSON, so that a variable renders the same when a result file gives it back.
func fromGo(v any) (jinja.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return jinja.None(), err
	}
	return fromJSON(text), nil
}

// fromJSON converts valid JSON, and keeps the order of an object's members.
func fromJSON(text []byte) jinja.Value {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decodeInOrder(decoder)
}

func decodeInOrder(decoder *json.Decoder) jinja.Value {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case json.Number:
		return jinja2.Number(string(token))
	case json.Delim:
		v := jinja.NewList(nil)
		if token == '{' {
			v = jinja.NewDict()
		}
		for decoder.More() {
			if item := decodeInOrder(decoder); v.IsList() {
				v.AsList().Append(item)
			} else {
				v.AsDict().Set(item.AsString(), decodeInOrder(decoder))
			}
		}
		_, _ = decoder.Token()
		return v
	}
	return jinja.FromGoValue(token)
}
