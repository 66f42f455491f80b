package field

import "math/bits"

// wordBits is how much of a configuration one number of a draw holds.
const wordBits = 48

func (f *Field) packing() (width, each int) {
	width = max(1, bits.Len(uint(f.States-1)))
	return width, wordBits / width
}

// Pack writes a configuration as a draw, many sites to a number.
func (f *Field) Pack(state []uint8) []float64 {
	width, each := f.packing()
	draw := make([]float64, (len(state)+each-1)/each)
	for i := range draw {
		var word int64
		for j, x := range state[i*each : min(len(state), (i+1)*each)] {
			word |= int64(x) << (j * width & 63)
		}
		draw[i] = float64(word)
	}
	return draw
}

// Unpack reads a draw into dst, which has an entry for each site or is nil to
// allocate. Numbers that follow the configuration are ignored.
func (f *Field) Unpack(dst []uint8, draw []float64) []uint8 {
	if dst == nil {
		dst = make([]uint8, f.Graph.sites)
	}
	width, each := f.packing()
	mask := int64(1)<<width - 1
	for i := 0; i*each < len(dst); i++ {
		word, part := int64(draw[i]), dst[i*each:min(len(dst), (i+1)*each)]
		for j := range part {
			part[j] = uint8(word & mask)
			word >>= width & 63
		}
	}
	return dst
}
