package kv

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const roomy = 1 << 30

// process does what one run of a program does with a prompt, and returns how
// many of its tokens it found in dir.
func process(t *testing.T, dir, identity string, limit int64, prompt []int) (restored int) {
	t.Helper()
	c := newCache(t, 1000)
	store, err := OpenStore(c, dir, identity, limit)
	require.NoError(t, err)
	var s Sequence
	restored = store.Restore(&s, prompt[:len(prompt)-1])
	require.Equal(t, restored, s.Len())
	compute(t, c, &s, prompt)
	require.NoError(t, store.Save(&s, prompt))
	c.Release(&s)
	return restored
}

func files(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return paths
}

func TestStoreGivesLaterProcessesTheFullPagesThatTheyShare(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	assert.Zero(t, process(t, dir, "a", roomy, run(0, 23)))
	assert.Len(t, files(t, dir), 5, "the partial page is not kept")
	assert.Equal(t, 20, process(t, dir, "a", roomy, run(0, 23)))
	assert.Equal(t, 12, process(t, dir, "a", roomy, slices.Concat(run(0, 14), run(50, 9))))
	assert.Zero(t, process(t, dir, "a", roomy, slices.Concat(run(50, 4), run(4, 19))), "equal pages after another start")
	assert.Zero(t, process(t, dir, "b", roomy, run(0, 23)), "another identity")
}

func TestStoreSkipsShortPrompts(t *testing.T) {
	dir := t.TempDir()
	process(t, dir, "a", roomy, run(0, minStoredPages*pageTokens-1))
	assert.Empty(t, files(t, dir))
}

func TestStoreIgnoresAndReplacesADamagedFile(t *testing.T) {
	prompt := run(0, 21)
	for name, damage := range map[string]func(own, other []byte) []byte{
		"flipped": func(own, _ []byte) []byte { own[1] ^= 1; return own },
		"cut":     func(own, _ []byte) []byte { return own[:len(own)-1] },
		"empty":   func(_, _ []byte) []byte { return nil },
		"swapped": func(_, other []byte) []byte { return other },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			process(t, dir, "a", roomy, prompt)
			store, err := OpenStore(newCache(t, 1), dir, "a", roomy)
			require.NoError(t, err)
			names := store.names(prompt)
			own, err := os.ReadFile(filepath.Join(dir, names[2]))
			require.NoError(t, err)
			other, err := os.ReadFile(filepath.Join(dir, names[3]))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, names[2]), damage(own, other), 0o600))

			assert.Equal(t, 8, process(t, dir, "a", roomy, prompt))
			assert.Equal(t, 20, process(t, dir, "a", roomy, prompt))
		})
	}
}

func TestStoreStaysWithinItsLimitAndKeepsWhatIsInUse(t *testing.T) {
	const maxFiles = 16
	dir := t.TempDir()
	foreign := filepath.Join(dir, "notes.kv")
	require.NoError(t, os.WriteFile(foreign, nil, 0o600))
	for i := range 20 {
		restored := process(t, dir, "a", maxFiles*minFileCost, slices.Concat(run(0, 16), run(100+i, 13)))
		assert.Equal(t, min(i, 1)*16, restored)
		assert.LessOrEqual(t, len(files(t, dir))-1, maxFiles)
	}
	assert.FileExists(t, foreign)

	long := run(7, 100*pageTokens)
	process(t, dir, "a", maxFiles*minFileCost, long)
	assert.LessOrEqual(t, len(files(t, dir))-1, maxFiles)
	assert.GreaterOrEqual(t, process(t, dir, "a", maxFiles*minFileCost, long), maxFiles*3/4*pageTokens, "its start is what stays")
}

func TestStoreIsSafeForProcessesAtOnce(t *testing.T) {
	dir := t.TempDir()
	t.Run("writers", func(t *testing.T) {
		for range 4 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for i := range 30 {
					c := newCache(t, 1000)
					store, err := OpenStore(c, dir, "a", 12*minFileCost)
					require.NoError(t, err)
					var s Sequence
					prompt := run(i%3, 33)
					store.Restore(&s, prompt)
					compute(t, c, &s, prompt)
					_ = store.Save(&s, prompt) // A writer may lose a race; a reader must never be misled.
					c.Release(&s)
				}
			})
		}
	})
	process(t, dir, "a", roomy, run(0, 33))
	assert.Equal(t, 32, process(t, dir, "a", roomy, run(0, 33)))
}
