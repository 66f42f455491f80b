package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Bitwise is what every Machine can do with bits, and with slices of narrower types.
type Bitwise interface {
	Machine
	// Mux takes each bit from then where the mask has a one.
	Mux(mask, then, otherwise Vec) Vec
	// Left and Right shift each lane by its own count; one of 64 or more gives zero.
	Left(a, by Vec) Vec
	Right(a, by Vec) Vec
	// LoadPairs gives each lane two bytes of a []uint8, from byte 2i+offset on, and
	// StorePairs writes each lane's lowest two, which must be all that it has.
	LoadPairs(slice Ptr, i Int, offset int) Vec
	StorePairs(slice Ptr, i Int, v Vec)
	// LoadSingles reads a []float32 from element i+offset on.
	LoadSingles(slice Ptr, i, offset Int) Vec
}

func (m x86) Mux(mask, then, otherwise Vec) Vec {
	return m.Do(Xor, m.Do(And, m.Do(Xor, then, otherwise), mask), otherwise)
}

func (m avx512) Mux(mask, then, otherwise Vec) Vec {
	v := m.Var(then)
	m.asm.VPTERNLOGQ(operand.U8(0xe2), otherwise.(operand.Op), m.register(mask), v.(operand.Op))
	return v
}

func (m x86) Left(a, by Vec) Vec {
	v := m.fresh()
	m.asm.VPSLLVQ(by.(operand.Op), m.register(a), v)
	return v
}

func (m x86) Right(a, by Vec) Vec {
	v := m.fresh()
	m.asm.VPSRLVQ(by.(operand.Op), m.register(a), v)
	return v
}

func indexed(slice Ptr, i Int, size uint8, offset int) operand.Mem {
	return operand.Mem{Base: slice.(reg.Register), Index: i.(reg.Register), Scale: size, Disp: offset}
}

func (m x86) LoadPairs(slice Ptr, i Int, offset int) Vec {
	v := m.fresh()
	m.asm.VPMOVZXWQ(indexed(slice, i, 2, offset), v)
	return v
}

func (m x86) StorePairs(slice Ptr, i Int, v Vec) {
	low, high := v.(reg.VecVirtual).AsX(), m.asm.XMM()
	m.asm.VEXTRACTI128(operand.U8(1), v.(operand.Op), high)
	m.asm.VPACKUSDW(high, low, high)
	m.asm.VPACKUSDW(high, high, high)
	m.asm.VMOVQ(high, indexed(slice, i, 2, 0))
}

func (m avx512) StorePairs(slice Ptr, i Int, v Vec) {
	m.asm.VPMOVQW(v.(operand.Op), indexed(slice, i, 2, 0))
}

func (m x86) LoadSingles(slice Ptr, i, offset Int) Vec {
	v, base := m.fresh(), m.asm.GP64()
	m.asm.LEAQ(indexed(slice, offset, 4, 0), base)
	m.asm.VCVTPS2PD(indexed(base, i, 4, 0), v)
	return v
}

func (m *plain) Mux(mask, then, otherwise Vec) Vec {
	return m.integer("%[1]s&%[2]s | %[3]s&^%[1]s", asBits(mask), asBits(then), asBits(otherwise))
}

func (m *plain) Left(a, by Vec) Vec  { return m.integer("%s << %s", asBits(a), asBits(by)) }
func (m *plain) Right(a, by Vec) Vec { return m.integer("%s >> %s", asBits(a), asBits(by)) }

func (m *plain) LoadPairs(slice Ptr, i Int, offset int) Vec {
	return m.integer("uint64(%[1]s[2*%[2]s+%[3]d]) | uint64(%[1]s[2*%[2]s+%[3]d+1])<<8", slice.(pointer).slice, i, offset)
}

func (m *plain) StorePairs(slice Ptr, i Int, v Vec) {
	m.line("%[1]s[2*%[2]s], %[1]s[2*%[2]s+1] = uint8(%[3]s), uint8(%[3]s>>8)", slice.(pointer).slice, i, asBits(v))
}

func (m *plain) LoadSingles(slice Ptr, i, offset Int) Vec {
	return m.float("float64(%s[%s+%s])", slice.(pointer).slice, i, offset)
}
