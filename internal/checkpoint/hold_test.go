package checkpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWeightsStayMappedUntilTheLastHoldIsReleased(t *testing.T) {
	c := open(t, models+"tiny-llama")
	first, err := c.Hold()
	require.NoError(t, err)
	second, err := c.Hold()
	require.NoError(t, err)
	require.NoError(t, c.Close())
	_, err = c.Hold()
	require.ErrorIs(t, err, errClosed)

	first()
	first()
	assert.NotEmpty(t, c.Weights().Names())
	second()
	assert.Empty(t, c.Weights().Names())
}

func TestSettingsAloneCannotBeHeld(t *testing.T) {
	c, err := OpenSettings(models + "tiny-llama")
	require.NoError(t, err)
	_, err = c.Hold()
	assert.ErrorIs(t, err, errNoWeights)
}
