package sampling

import (
	"crypto/sha256"
	"encoding/binary"
)

// A drawKey stands for one sequence's random numbers. It has no state, so a
// draw cannot depend on batching, on other requests or on earlier draws.
type drawKey [sha256.Size]byte

func newDrawKey(seed uint64, prompt []int, sample int) drawKey {
	message := make([]byte, 0, 16+4*len(prompt))
	message = binary.LittleEndian.AppendUint64(message, seed)
	message = binary.LittleEndian.AppendUint64(message, uint64(sample))
	for _, id := range prompt {
		message = binary.LittleEndian.AppendUint32(message, uint32(id))
	}
	return sha256.Sum256(message)
}

// at returns the draw for an output position: a fraction of 2^64.
func (k *drawKey) at(position uint64) uint64 {
	var message [sha256.Size + 8]byte
	copy(message[:], k[:])
	binary.LittleEndian.PutUint64(message[sha256.Size:], position)
	sum := sha256.Sum256(message[:])
	return binary.LittleEndian.Uint64(sum[:])
}
