package hub

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRef(t *testing.T) {
	for name, want := range map[string]Ref{
		"org/name":                             {"org/name", "", "main"},
		"Org_1/Name-0.6B@v1.0":                 {"Org_1/Name-0.6B", "", "v1.0"},
		"org/name@refs/pr/3":                   {"org/name", "", "refs/pr/3"},
		"org/name:Q4_K_M":                      {"org/name", "Q4_K_M", "main"},
		"org/name:Q4_K_M@dev":                  {"org/name", "Q4_K_M", "dev"},
		"org/name@dev:Q4_K_M":                  {"org/name", "Q4_K_M", "dev"},
		"hf.co/org/name:q8_0":                  {"org/name", "q8_0", "main"},
		"https://huggingface.co/org/name/":     {"org/name", "", "main"},
		"org/name@" + strings.Repeat("AB", 20): {"org/name", "", strings.Repeat("ab", 20)},
	} {
		got, ok := ParseRef(name)
		assert.True(t, ok, name)
		assert.Equal(t, want, got)
	}
	for _, name := range []string{
		"", "name", "./name", "../name", "/org/name", "a/b/c", `C:\models\x`, "org/a--b", "org/na me", "org/name?x", "org/name\n",
		"org/name@", "org/name:", "org/name@../x", "org/name@/x", `org/name@a\b`, "org/name@a#b", "org/name:Q4@a:b",
	} {
		_, ok := ParseRef(name)
		assert.False(t, ok, name)
	}
}

func TestPickGGUF(t *testing.T) {
	files := []string{
		"README.md", "mmproj-F16.gguf", "imatrix_unsloth.gguf", "m-BF16.gguf", "m.f16.gguf", "m-IQ4_XS.gguf",
		"m-Q2_K.gguf", "m-Q2_K_L.gguf", "m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m-UD-Q4_K_XL.gguf", "m-Q5_0-imat.gguf",
		"Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf",
		"m-q8_0.gguf", "m-q8_0-00001-of-00002.gguf", "m-q8_0-00002-of-00002.gguf", "m-Q4_0.gguf", "big-m-Q4_0.gguf",
	}
	for variant, want := range map[string]string{
		"F16": "m.f16.gguf", "bf16": "m-BF16.gguf", "Q2_K": "m-Q2_K.gguf", "Q4_K_M": "m-Q4_K_M.gguf",
		"UD-Q4_K_M": "m-UD-Q4_K_M.gguf", "Q4_K_XL": "m-UD-Q4_K_XL.gguf", "Q5_0": "m-Q5_0-imat.gguf", "Q8_0": "m-q8_0.gguf",
		"m-Q4_0.gguf": "m-Q4_0.gguf", "Q6_K": "Q6_K/m-Q6_K-00001-of-00002.gguf Q6_K/m-Q6_K-00002-of-00002.gguf",
	} {
		got, err := PickGGUF(files, variant)
		require.NoError(t, err, variant)
		assert.Equal(t, strings.Fields(want), got)
	}
	_, err := PickGGUF(files, "Q4_0")
	assert.ErrorContains(t, err, "big-m-Q4_0.gguf, m-Q4_0.gguf")
	_, err = PickGGUF(files, "Q4_K")
	assert.EqualError(t, err, "the repository has no Q4_K file; it has "+
		"BF16, IQ4_XS, Q2_K, Q2_K_L, Q4_0, Q4_K_M, Q6_K, UD-Q4_K_M, UD-Q4_K_XL, f16, m-Q5_0-imat.gguf, q8_0")
	_, err = PickGGUF(files[:3], "F16")
	assert.ErrorContains(t, err, "no GGUF files")
}
