package job

import (
	"encoding/binary"
	"hash/fnv"
)

// repeats spots a prompt that was sampled before with the same seed. Its memory
// is fixed, so a repeat long after the first may go unseen.
type repeats struct{ recent []uint64 }

func (r *repeats) seen(seed uint64, prompt []int) bool {
	const slots = 1 << 16
	if r.recent == nil {
		r.recent = make([]uint64, slots)
	}
	key := binary.LittleEndian.AppendUint64(nil, seed)
	for _, id := range prompt {
		key = binary.LittleEndian.AppendUint32(key, uint32(id))
	}
	hash := fnv.New64a()
	hash.Write(key)
	sum := hash.Sum64()
	slot := &r.recent[(sum^sum>>32)%slots]
	seen := *slot == sum
	*slot = sum
	return seen
}
