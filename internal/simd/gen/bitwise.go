package main

import "github.com/mmcloughlin/avo/operand"

// Bitwise is what every Machine can do with bits.
type Bitwise interface {
	Machine
	// Mux takes each bit from then where the mask has a one.
	Mux(mask, then, otherwise Vec) Vec
	// Left and Right shift each lane by its own count; one of 64 or more gives zero.
	Left(a, by Vec) Vec
	Right(a, by Vec) Vec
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

func (m *plain) Mux(mask, then, otherwise Vec) Vec {
	return m.integer("%[1]s&%[2]s | %[3]s&^%[1]s", asBits(mask), asBits(then), asBits(otherwise))
}

func (m *plain) Left(a, by Vec) Vec  { return m.integer("%s << %s", asBits(a), asBits(by)) }
func (m *plain) Right(a, by Vec) Vec { return m.integer("%s >> %s", asBits(a), asBits(by)) }
