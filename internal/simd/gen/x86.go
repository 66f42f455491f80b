package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type instructionSet struct {
	name          string
	width, unroll int
}

var instructionSets = []instructionSet{{"AVX2", 4, 2}, {"AVX512", 8, 4}}

// assembly is one output file, whose functions share their constants.
type assembly struct {
	*build.Context
	constants map[uint64]operand.Mem
	// orders holds the indices of permutations.
	orders map[[lanes]int]operand.Mem
	labels int
}

func newAssembly() *assembly {
	return &assembly{Context: build.NewContext(), constants: map[uint64]operand.Mem{}, orders: map[[lanes]int]operand.Mem{}}
}

func (a *assembly) emit(k Kernel, set instructionSet) {
	a.Function(k.Name + set.name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(" + k.Params + ")")
	if m := (x86{a, set}); set.width == lanes {
		k.Body(avx512{m})
	} else {
		k.Body(m)
	}
	a.VZEROUPPER()
	a.RET()
}

// x86 is the AVX2 machine. A Vec is a register or a constant in memory.
type x86 struct {
	asm *assembly
	set instructionSet
}

func (m x86) Width() int  { return m.set.width }
func (m x86) Unroll() int { return m.set.unroll }

func (m x86) fresh() reg.VecVirtual {
	if m.set.width == lanes {
		return m.asm.ZMM()
	}
	return m.asm.YMM()
}

// register loads v if it is in memory.
func (m x86) register(v Vec) operand.Op {
	if _, inMemory := v.(operand.Mem); inMemory {
		v = m.Var(v)
	}
	return v.(operand.Op)
}

func (m x86) Slice(name string) Ptr { return m.asm.Load(m.asm.Param(name).Base(), m.asm.GP64()) }
func (m x86) Count(name string) Int { return m.asm.Load(m.asm.Param(name), m.asm.GP64()) }

func (m x86) Scalar(name string) Vec {
	v := m.fresh()
	m.asm.VBROADCASTSD(m.asm.Load(m.asm.Param(name), m.asm.XMM()), v)
	return v
}

func (m x86) Index(a Int, scale, offset int) Int {
	r := m.asm.GP64()
	switch {
	case a == nil:
		m.asm.MOVQ(operand.I32(offset), r)
	case scale == 1:
		m.asm.LEAQ(operand.Mem{Base: a.(reg.Register), Disp: offset}, r)
	default:
		m.asm.IMUL3Q(operand.U32(max(scale, -scale)), a.(reg.Register), r)
		if scale < 0 {
			m.asm.NEGQ(r)
		}
		if offset != 0 {
			m.asm.ADDQ(operand.I32(offset), r)
		}
	}
	return r
}

func (m x86) Times(a, b Int) Int {
	r := m.asm.GP64()
	m.asm.MOVQ(a.(reg.Register), r)
	m.asm.IMULQ(b.(reg.Register), r)
	return r
}

func (m x86) At(p Ptr, i Int) Ptr {
	r := m.asm.GP64()
	m.asm.LEAQ(operand.Mem{Base: p.(reg.Register), Index: i.(reg.Register), Scale: 8}, r)
	return r
}

func (m x86) Advance(p Ptr, by int) { m.asm.ADDQ(operand.I32(8*by), p.(reg.Register)) }

func (m x86) For(from, to Int, steps []int, body func(Int, int)) {
	i := m.Index(from, 1, 0).(reg.Register)
	for _, step := range steps {
		m.asm.labels++
		loop, check := fmt.Sprint("loop", m.asm.labels), fmt.Sprint("check", m.asm.labels)
		m.asm.JMP(operand.LabelRef(check))
		m.asm.Label(loop)
		body(i, step)
		m.asm.ADDQ(operand.I32(step), i)
		m.asm.Label(check)
		m.asm.CMPQ(m.Index(i, 1, step).(reg.Register), to.(reg.Register))
		m.asm.JLE(operand.LabelRef(loop))
	}
}

func address(p Ptr, offset int) operand.Mem {
	return operand.Mem{Base: p.(reg.Register), Disp: 8 * offset}
}

func (m x86) Load(p Ptr, offset int) Vec { return m.Var(address(p, offset)) }

func (m x86) Broadcast(p Ptr, offset int) Vec {
	v := m.fresh()
	m.asm.VBROADCASTSD(address(p, offset), v)
	return v
}

func (m x86) Store(p Ptr, offset int, v Vec) { m.asm.VMOVUPD(m.register(v), address(p, offset)) }

func (m x86) Bits(pattern uint64) Vec {
	if _, ok := m.asm.constants[pattern]; !ok {
		m.asm.constants[pattern] = m.asm.StaticGlobal(fmt.Sprintf("x%016x", pattern))
		m.asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for range lanes {
			m.asm.AppendDatum(operand.U64(pattern))
		}
	}
	return m.asm.constants[pattern]
}

func (m x86) Var(initial Vec) Vec {
	v := m.fresh()
	m.Set(v, initial)
	return v
}

func (m x86) Set(variable, v Vec) { m.asm.VMOVUPD(v.(operand.Op), variable.(operand.Op)) }

func (m x86) Accumulate(variable, a, b Vec) {
	m.asm.VFMADD231PD(b.(operand.Op), m.register(a), variable.(operand.Op))
}

func (m x86) Do(op Op, a, b Vec) Vec {
	instruction := map[Op]func(...operand.Op){
		Add: m.asm.VADDPD, Sub: m.asm.VSUBPD, Mul: m.asm.VMULPD, Div: m.asm.VDIVPD,
		Min: m.asm.VMINPD, Max: m.asm.VMAXPD, AddInt: m.asm.VPADDQ,
		And: m.asm.VANDPD, Or: m.asm.VORPD, Xor: m.asm.VXORPD,
	}[op]
	v := m.fresh()
	instruction(b.(operand.Op), m.register(a), v)
	return v
}

func (m x86) MulAdd(a, b, c Vec) Vec {
	v := m.Var(a)
	if _, inMemory := b.(operand.Mem); inMemory {
		m.asm.VFMADD132PD(b.(operand.Op), m.register(c), v.(operand.Op))
	} else {
		m.asm.VFMADD213PD(c.(operand.Op), b.(operand.Op), v.(operand.Op))
	}
	return v
}

func (m x86) Sqrt(a Vec) Vec {
	v := m.fresh()
	m.asm.VSQRTPD(a.(operand.Op), v)
	return v
}

func (m x86) Shift(a Vec, by int) Vec {
	v := m.fresh()
	if by < 0 {
		m.asm.VPSRLQ(operand.U8(-by), m.register(a), v)
	} else {
		m.asm.VPSLLQ(operand.U8(by), m.register(a), v)
	}
	return v
}

func (m x86) Rotate(a Vec, left int) Vec { return m.Do(Or, m.Shift(a, left), m.Shift(a, left-64)) }

var predicates = map[Test]operand.U8{Less: 0x11, Equal: 0}

func (m x86) Select(test Test, a, b, then, otherwise Vec) Vec {
	mask, v := m.fresh(), m.fresh()
	m.asm.VCMPPD(predicates[test], b.(operand.Op), m.register(a), mask)
	m.asm.VBLENDVPD(mask, then.(operand.Op), m.register(otherwise), v)
	return v
}

// avx512 is x86 with the operations that AVX-512 does differently.
type avx512 struct{ x86 }

func (m avx512) Rotate(a Vec, left int) Vec {
	v := m.fresh()
	m.asm.VPROLQ(operand.U8(left), m.register(a), v)
	return v
}

func (m avx512) Select(test Test, a, b, then, otherwise Vec) Vec {
	mask, v := m.asm.K(), m.fresh()
	m.asm.VCMPPD(predicates[test], b.(operand.Op), m.register(a), mask)
	m.asm.VBLENDMPD(then.(operand.Op), m.register(otherwise), mask, v)
	return v
}

func (m avx512) Scale(a, exponent Vec) Vec {
	v := m.fresh()
	m.asm.VSCALEFPD(exponent.(operand.Op), m.register(a), v)
	return v
}
