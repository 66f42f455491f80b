package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The operations that move data between lanes, on every back end.

func (m *plain) Narrow() Machine         { return m }
func (m *plain) Stride(p Ptr, by Int)    { m.line("%s += %s", p.(pointer).offset, by) }
func (*plain) Across(_ Op, a Vec) Vec    { return a }
func (*plain) Unzip(a, b Vec) (Vec, Vec) { return a, b }
func (*plain) Zip(a, b Vec) (Vec, Vec)   { return a, b }

func (m x86) Narrow() Machine { return x86{m.asm, instructionSets[0]} }

func (m x86) Stride(p Ptr, by Int) {
	m.asm.LEAQ(operand.Mem{Base: p.(reg.Register), Index: by.(reg.Register), Scale: 8}, p.(reg.Register))
}

// apply runs an instruction into a new register.
func (m x86) apply(instruction func(...operand.Op), operands ...operand.Op) operand.Op {
	v := m.fresh()
	instruction(append(operands, v)...)
	return v
}

func (m x86) Across(op Op, a Vec) Vec {
	a = m.Do(op, a, m.apply(m.asm.VPERMILPD, operand.U8(0x55), m.register(a)))
	return m.Do(op, a, m.apply(m.asm.VPERMPD, operand.U8(0x4e), m.register(a)))
}

func (m x86) swapMiddle(a Vec) Vec { return m.apply(m.asm.VPERMPD, operand.U8(0xd8), m.register(a)) }

func (m x86) unpack(a, b Vec) (low, high Vec) {
	return m.apply(m.asm.VUNPCKLPD, m.register(b), m.register(a)), m.apply(m.asm.VUNPCKHPD, m.register(b), m.register(a))
}

func (m x86) Unzip(a, b Vec) (Vec, Vec) {
	low, high := m.unpack(a, b)
	return m.swapMiddle(low), m.swapMiddle(high)
}

func (m x86) Zip(even, odd Vec) (Vec, Vec) { return m.unpack(m.swapMiddle(even), m.swapMiddle(odd)) }

func (m avx512) Across(op Op, a Vec) Vec {
	half := m.register(m.x86.Across(op, a))
	return m.Do(op, half, m.apply(m.asm.VSHUFF64X2, operand.U8(0x4e), half, half))
}

// permute gives in each lane the lane of a followed by b that from names.
func (m avx512) permute(a, b Vec, from func(lane int) int) Vec {
	var order [lanes]int
	for lane := range order {
		order[lane] = from(lane)
	}
	if _, ok := m.asm.orders[order]; !ok {
		m.asm.orders[order] = m.asm.StaticGlobal(fmt.Sprint("order", len(m.asm.orders)))
		m.asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, lane := range order {
			m.asm.AppendDatum(operand.U64(lane))
		}
	}
	v := m.register(m.asm.orders[order])
	m.asm.VPERMI2PD(m.register(b), m.register(a), v)
	return v
}

func (m avx512) Unzip(a, b Vec) (Vec, Vec) {
	return m.permute(a, b, func(lane int) int { return 2 * lane }), m.permute(a, b, func(lane int) int { return 2*lane + 1 })
}

func (m avx512) Zip(even, odd Vec) (Vec, Vec) {
	low := func(lane int) int { return lane/2 + lane%2*lanes }
	return m.permute(even, odd, low), m.permute(even, odd, func(lane int) int { return low(lane) + lanes/2 })
}
