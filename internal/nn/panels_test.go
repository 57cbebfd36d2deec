package nn

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/backend"
)

func makeAllPanels(m *Model) {
	for len(m.panels.waiting) > 0 {
		m.panels.convert(&m.pass, pieceBytes)
	}
}

func TestExpertsOnDiskAreNotCopiedIntoPanels(t *testing.T) {
	f := open(t, families+"gpt_oss_mxfp4.gguf")
	for _, onDisk := range []bool{false, true} {
		m := f.load(t, backend.Config{Threads: 1, ExpertsOnDisk: onDisk})
		expert := m.layers[0].experts.networks[0].down
		if expert.PanelBytes() == 0 {
			t.Skip("this instruction set has no panels")
		}
		waits := slices.ContainsFunc(m.panels.waiting, func(w *waitingMatrix) bool { return w.linear == expert })
		assert.Equal(t, !onDisk, waits)
	}
}

func TestLogitsStayTheSameWhilePanelsAreMade(t *testing.T) {
	for path, quantize := range map[string]string{families + "gpt_oss_mxfp4.gguf": "", families + "gemma4": "q8_0"} {
		f := open(t, path)
		cfg := backend.Config{Threads: 2, Quantize: quantize}
		tokens := randomTokens(3, 4)
		want := f.logits(t, cfg, tokens)
		m := f.load(t, cfg)
		for len(m.panels.waiting) > 0 {
			m.panels.convert(&m.pass, 5000)
			m.panels.credit = -time.Hour // so that the passes convert no more
			require.Equal(t, want, newText(t, m, tokens).runAll(3), path)
		}
	}
}

func TestAShortPromptEarnsNoTimeForPanels(t *testing.T) {
	k := panelMaker{waiting: []*waitingMatrix{{linear: &linear{}}}}
	k.earn(256, time.Second)
	assert.Zero(t, k.credit)
	k.earn(4, 8*time.Millisecond)
	assert.Equal(t, time.Millisecond, k.credit)
}

func TestDearPanelsAreMadeSlowly(t *testing.T) {
	k := panelMaker{waiting: []*waitingMatrix{{linear: &linear{}}}, lastPass: time.Second, forecast: time.Minute}
	k.earn(4, time.Second)
	assert.Equal(t, 25*time.Millisecond, k.credit)
}
