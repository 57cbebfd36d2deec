package record

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/verbatim/verbatim/generate"
)

// ParseMessages reads a conversation in the OpenAI API's form, as a record's is read.
func ParseMessages(text []byte) ([]generate.Message, error) {
	value, err := canonical(text)
	if err != nil {
		return nil, err
	}
	return decodeMessages(value)
}

func decodeMessages(value []byte) ([]generate.Message, error) {
	if kind(value) != anArray {
		return nil, fmt.Errorf(`"messages" is %s; it must be an array such as [{"role":"user","content":"Hi"}]`, kind(value))
	}
	var messages []generate.Message
	for item := range items(value) {
		message, err := decodeMessage(item)
		if err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", len(messages), err)
		}
		messages = append(messages, message)
	}
	if messages == nil {
		return nil, errors.New(`"messages" is empty`)
	}
	return messages, nil
}

func decodeMessage(value []byte) (generate.Message, error) {
	fields, err := decodeObject(value)
	if err != nil {
		return generate.Message{}, err
	}
	if kind(fields.get("role")) != aString {
		return generate.Message{}, errors.New(`it needs a "role", such as "system", "user" or "assistant"`)
	}
	// Templates know roles of their own, but would print "User" or "user " as a role that no model has seen.
	role := unquote(fields.get("role"))
	if role == "" || strings.Trim(role, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return generate.Message{}, fmt.Errorf(`the role %s must be one lower-case word, such as "system", "user" or "assistant"`, excerpt(role))
	}
	if calls := fields.get("tool_calls"); calls != nil && string(calls) != "[]" {
		return generate.Message{}, errors.New(`"tool_calls" are not supported; write the call in "content"`)
	}
	content, contentErr := decodeContent(fields.get("content"))
	name, nameErr := optionalText(fields, "name")
	reasoning, reasoningErr := optionalText(fields, "reasoning_content")
	if reasoning == "" && kind(fields.get("reasoning")) == aString { // its name in vLLM and in our results
		reasoning = unquote(fields.get("reasoning"))
	}
	return generate.Message{Role: role, Content: content, Name: name, Reasoning: reasoning}, cmp.Or(contentErr, nameErr, reasoningErr)
}

func optionalText(fields object, name string) (string, error) {
	switch value := fields.get(name); kind(value) {
	case aNull:
		return "", nil
	case aString:
		return unquote(value), nil
	default:
		return "", fmt.Errorf("its %q is %s; it must be a string", name, kind(value))
	}
}

// decodeContent takes a string, or the OpenAI API's array of text parts.
func decodeContent(value []byte) (string, error) {
	if kind(value) == aString {
		return unquote(value), nil
	}
	if kind(value) != anArray {
		return "", errors.New(`it needs a "content" that is a string`)
	}
	var content strings.Builder
	for item := range items(value) {
		part, err := decodeObject(item)
		if err != nil || string(part.get("type")) != `"text"` || kind(part.get("text")) != aString {
			return "", errors.New(`only text is supported: each part of "content" must be {"type":"text","text":"..."}`)
		}
		content.WriteString(unquote(part.get("text")))
	}
	return content.String(), nil
}
