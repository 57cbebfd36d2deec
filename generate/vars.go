package generate

import (
	"bytes"
	"encoding/json"
)

// Vars are variables for a chat template, which sees each as [json.Marshal] writes
// it. So a map's keys come sorted; to choose their order, give a struct or a
// [json.RawMessage].
type Vars map[string]any

// UnmarshalJSON keeps objects and lists as [json.RawMessage], since the order of
// keys reaches the prompt, and numbers as [json.Number].
func (v *Vars) UnmarshalJSON(object []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(object, &values); err != nil || values == nil {
		return err
	}
	*v = Vars{}
	for name, text := range values {
		var value any = text
		if text[0] != '{' && text[0] != '[' {
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return err
			}
		}
		(*v)[name] = value
	}
	return nil
}
