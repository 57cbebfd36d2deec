package server

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/openai"
)

func TestTemplateVariablesKeepTheOrderOfTheirKeys(t *testing.T) {
	const given = `{"tools":[{"type":"function","function":{"name":"f","description":"d"}}]}`
	var request openai.Request
	require.NoError(t, decodeField("chat_template_kwargs", []byte(given), &request.ChatTemplateKwargs))
	kept, err := json.Marshal(request.ChatTemplateKwargs)
	require.NoError(t, err)
	assert.Contains(t, string(kept), given)
}
