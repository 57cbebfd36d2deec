package pool

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestFastCores(t *testing.T) {
	sys := fstest.MapFS{}
	describe := func(file string, values ...string) {
		for cpu, value := range values {
			sys[fmt.Sprintf("cpu%d/%s", cpu, file)] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
	}
	describe("topology/thread_siblings_list", "0,2", "1", "0,2", "3", "4")
	assert.Equal(t, 4, countFastCores(sys, []int{0, 1, 2, 3, 4}))
	assert.Equal(t, 1, countFastCores(sys, []int{0, 2}))
	assert.Zero(t, countFastCores(sys, []int{0, 5}))

	describe("cpu_capacity", "1024", "700", "1024", "414", "414")
	assert.Equal(t, 2, countFastCores(sys, []int{0, 1, 2, 3, 4}))
	assert.Equal(t, 2, countFastCores(sys, []int{3, 4}), "the process may use only little cores")
}
