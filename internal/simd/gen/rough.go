package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Rough is a machine for work that needs only seven digits. On vectors each lane is
// two elements of 32 bits; plain Go gains nothing by that, and keeps one of 64.
type Rough interface {
	Machine
	// Format gives an element's size and its binary digits after the point.
	Format() (size, digits int)
	// Float and Word are constants.
	Float(x float64) Vec
	Word(x int32) Vec
	// Lookup reads a []float32 of 16 at each element's lowest four bits, which are below 8.
	Lookup(table Ptr, index Vec) Vec
	// Left shifts each element by its own count; a negative or large one gives zero.
	Left(a, by Vec) Vec
	// LoadPairs gives each element two bytes of a []uint8, from byte 2i+offset on.
	// StorePairs writes each one's lowest two, which must be all that it has.
	LoadPairs(slice Ptr, i Int, offset int) Vec
	StorePairs(slice Ptr, i Int, v Vec)
	// LoadQuads and StoreQuads are the same for four bytes, from byte 4i+offset on.
	LoadQuads(slice Ptr, i Int, offset int) Vec
	StoreQuads(slice Ptr, i Int, v Vec)
	// Marks turns each even byte into 1 if it is first, 16 if it is the next, and else 0.
	// Bytes are below 8 or above 127; odd ones become one of those three.
	Marks(bytes Vec, first int) Vec
	// LoadSingles and StoreSingles are for a []float32, from element i on.
	LoadSingles(slice Ptr, i Int) Vec
	StoreSingles(slice Ptr, i Int, v Vec)
	// Increase adds to an integer made by Index.
	Increase(i, by Int)
}

func rough(m Machine) Rough {
	switch m := m.(type) {
	case avx512:
		return singles(m)
	case x86:
		return singles{m}
	}
	return doubles{m.(*plain)}
}

type singles struct{ x86 }

func (singles) Format() (size, digits int) { return 32, 23 }
func (m singles) Word(x int32) Vec         { return m.Bits(uint64(uint32(x)) * (1<<32 + 1)) }
func (m singles) Float(x float64) Vec      { return m.Word(int32(math.Float32bits(float32(x)))) }

// apply runs an instruction into a new register.
func (m singles) apply(instruction func(...operand.Op), sources ...operand.Op) Vec {
	v := m.fresh()
	instruction(append(sources, v)...)
	return v
}

func (m singles) Scalar(name string) Vec {
	x := m.asm.XMM()
	m.asm.Load(m.asm.Param(name), x)
	m.asm.VCVTSD2SS(x, x, x)
	return m.apply(m.asm.VBROADCASTSS, x)
}

func (m singles) Do(op Op, a, b Vec) Vec {
	instruction, ok := map[Op]func(...operand.Op){
		Add: m.asm.VADDPS, Sub: m.asm.VSUBPS, Mul: m.asm.VMULPS, Div: m.asm.VDIVPS, Min: m.asm.VMINPS, Max: m.asm.VMAXPS, AddInt: m.asm.VPADDD,
	}[op]
	if !ok {
		return m.x86.Do(op, a, b)
	}
	return m.apply(instruction, b.(operand.Op), m.register(a))
}

func (m singles) MulAdd(a, b, c Vec) Vec {
	v := m.Var(a)
	m.asm.VFMADD213PS(c.(operand.Op), m.register(b), v.(operand.Op))
	return v
}

func (m singles) Shift(a Vec, by int) Vec {
	if by < 0 {
		return m.apply(m.asm.VPSRLD, operand.U8(-by), m.register(a))
	}
	return m.apply(m.asm.VPSLLD, operand.U8(by), m.register(a))
}

func (m singles) Accumulate(variable, a, b Vec) {
	m.asm.VFMADD231PS(b.(operand.Op), m.register(a), variable.(operand.Op))
}

func (m singles) Lookup(table Ptr, index Vec) Vec {
	return m.apply(m.asm.VPERMPS, address(table, 0), index.(operand.Op))
}

func (m singles) Increase(i, by Int) { m.asm.ADDQ(by.(operand.Op), i.(operand.Op)) }
func (m singles) Left(a, by Vec) Vec { return m.apply(m.asm.VPSLLVD, by.(operand.Op), m.register(a)) }

func indexed(slice Ptr, i Int, size uint8, offset int) operand.Mem {
	return operand.Mem{Base: slice.(reg.Register), Index: i.(reg.Register), Scale: size, Disp: offset}
}

func (m singles) LoadPairs(slice Ptr, i Int, offset int) Vec {
	return m.apply(m.asm.VPMOVZXWD, indexed(slice, i, 2, offset))
}

func (m singles) StorePairs(slice Ptr, i Int, v Vec) {
	if m.Width() == lanes {
		m.asm.VPMOVDW(v.(operand.Op), indexed(slice, i, 2, 0))
		return
	}
	high := m.asm.XMM()
	m.asm.VEXTRACTI128(operand.U8(1), v.(operand.Op), high)
	m.asm.VPACKUSDW(high, v.(reg.VecVirtual).AsX(), high)
	m.asm.VMOVDQU(high, indexed(slice, i, 2, 0))
}

func (m singles) LoadQuads(slice Ptr, i Int, offset int) Vec { return indexed(slice, i, 4, offset) }
func (m singles) StoreQuads(slice Ptr, i Int, v Vec)         { m.StoreSingles(slice, i, v) }

func (m singles) Marks(bytes Vec, first int) Vec {
	return m.apply(m.asm.VPSHUFB, bytes.(operand.Op), m.register(m.Bits(0x1001<<(8*first))))
}

func (m singles) LoadSingles(slice Ptr, i Int) Vec { return indexed(slice, i, 4, 0) }

func (m singles) StoreSingles(slice Ptr, i Int, v Vec) {
	m.asm.VMOVUPS(v.(operand.Op), indexed(slice, i, 4, 0))
}

type doubles struct{ *plain }

func (doubles) Format() (size, digits int) { return 64, 52 }
func (m doubles) Float(x float64) Vec      { return constant(m, x) }
func (m doubles) Word(x int32) Vec         { return m.integer("uint64(%#x)", uint64(x)) }

func (m doubles) Index(a Int, scale, offset int) Int {
	return m.let("%s", m.plain.Index(a, scale, offset))
}
func (m doubles) Increase(i, by Int) { m.line("%s += %s", i, by) }

func (m doubles) Lookup(table Ptr, index Vec) Vec {
	return m.float("float64(%s[%s&7])", table.(pointer).slice, asBits(index))
}

func (m doubles) LoadPairs(slice Ptr, i Int, offset int) Vec {
	return m.integer("uint64(%[1]s[2*%[2]s+%[3]d]) | uint64(%[1]s[2*%[2]s+%[3]d+1])<<8", slice.(pointer).slice, i, offset)
}

func (m doubles) StorePairs(slice Ptr, i Int, v Vec) {
	m.line("%[1]s[2*%[2]s], %[1]s[2*%[2]s+1] = uint8(%[3]s), uint8(%[3]s>>8)", slice.(pointer).slice, i, asBits(v))
}

func (m doubles) LoadQuads(slice Ptr, i Int, offset int) Vec {
	return m.integer("uint64(%[1]s[4*%[2]s+%[3]d]) | uint64(%[1]s[4*%[2]s+%[3]d+1])<<8 | uint64(%[1]s[4*%[2]s+%[3]d+2])<<16 | uint64(%[1]s[4*%[2]s+%[3]d+3])<<24",
		slice.(pointer).slice, i, offset)
}

func (m doubles) StoreQuads(slice Ptr, i Int, v Vec) {
	for j := range 4 {
		m.line("%s[4*%s+%d] = uint8(%s >> %d)", slice.(pointer).slice, i, j, asBits(v), 8*j)
	}
}

func (m doubles) Marks(bytes Vec, first int) Vec {
	return m.integer("uint64(%[1]d)>>(%[2]s&0xff*8)&0xff | uint64(%[1]d)>>(%[2]s>>16&0xff*8)&0xff<<16", 0x1001<<(8*first), asBits(bytes))
}

func (m doubles) LoadSingles(slice Ptr, i Int) Vec {
	return m.float("float64(%s[%s])", slice.(pointer).slice, i)
}

func (m doubles) StoreSingles(slice Ptr, i Int, v Vec) {
	m.line("%s[%s] = float32(%s)", slice.(pointer).slice, i, asFloat(v))
}
