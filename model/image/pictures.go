package image

import (
	stdimage "image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// view is an image that is computed as it is read, so that a large one takes no room.
type view struct {
	width, height int
	model         color.Model
	at            func(pixel int) color.Color
}

func (v view) ColorModel() color.Model    { return v.model }
func (v view) Bounds() stdimage.Rectangle { return stdimage.Rect(0, 0, v.width, v.height) }
func (v view) At(x, y int) color.Color    { return v.at(y*v.width + x) }

// paint is a pixel in the image's own kind of colour.
func (d *Data) paint(pixel []uint16) color.Color {
	switch {
	case d.Channels == 1 && d.Deep:
		return color.Gray16{Y: pixel[0]}
	case d.Channels == 1:
		return color.Gray{Y: uint8(pixel[0])}
	case d.Deep:
		return color.RGBA64{R: pixel[0], G: pixel[1], B: pixel[2], A: math.MaxUint16}
	}
	return color.RGBA{R: uint8(pixel[0]), G: uint8(pixel[1]), B: uint8(pixel[2]), A: math.MaxUint8}
}

func (d *Data) view(at func(pixel int) color.Color) view {
	grey, coloured := color.GrayModel, color.RGBAModel
	if d.Deep {
		grey, coloured = color.Gray16Model, color.RGBA64Model
	}
	return view{d.Width, d.Height, []color.Model{1: grey, 3: coloured}[d.Channels], at}
}

// Image shows the data, with missing pixels transparent. It shares their samples.
func (d Data) Image() stdimage.Image {
	v := d.view(func(i int) color.Color {
		if d.missing(i) {
			return color.Transparent
		}
		return d.paint(d.pixel(i))
	})
	if d.Missing != nil {
		v.model = color.NRGBA64Model
	}
	return v
}

// labelPicture shows level k of Q as the grey 255k/(Q-1).
func (d *Data) labelPicture(labels []uint8, levels int) ondo.Picture {
	grey := stdimage.NewGray(stdimage.Rect(0, 0, d.Width, d.Height))
	for i, label := range labels {
		grey.Pix[i] = uint8(math.Round(255 * float64(label) / float64(max(1, levels-1))))
	}
	return ondo.Picture{Name: "labels", Image: grey}
}

// Labels finds, among the pictures of a simulation or of a detailed result, the one that
// shows level k of Q as the grey 255k/(Q-1). It is nil if there is none.
func Labels(pictures []ondo.Picture) *stdimage.Gray {
	for _, p := range pictures {
		if grey, ok := p.Image.(*stdimage.Gray); ok && p.Name == "labels" {
			return grey
		}
	}
	return nil
}

// painted shows each label in its level's colour, under the shading.
func (n *noise) painted(labels []uint8) stdimage.Image {
	if n.shading != nil {
		return n.view(func(i int) color.Color { return n.paintNearest(n.mean(i, labels[i])) })
	}
	palette := lists.Map(n.levels, n.paintNearest)
	return n.view(func(i int) color.Color { return palette[labels[i]] })
}

func (d *Data) paintNearest(c colour) color.Color {
	return d.paint([]uint16{d.sample(c[0]), d.sample(c[1]), d.sample(c[2])})
}

// withSamples shows other samples of the same image.
func (d Data) withSamples(samples []uint16) stdimage.Image {
	d.Samples, d.Missing = samples, nil
	return d.Image()
}

func (r *restoration) pictures() []ondo.Picture {
	d := r.noise.Data
	restored, caption := r.noise.painted(r.labels), "Each pixel in the colour of its level."
	if r.means != nil {
		restored, caption = d.withSamples(r.means), "Each pixel's posterior mean."
	}
	errors := Data{Width: d.Width, Height: d.Height, Channels: 1, Deep: true, Samples: r.errors}
	reddened := view{d.Width, d.Height, color.RGBAModel, func(i int) color.Color {
		depth := math.Sqrt(min(1, 2*float64(r.errors[i])/math.MaxUint16))
		red, green, blue := 255-115*depth*depth, 255*(1-depth), 255-235*depth
		return color.RGBA{R: uint8(red), G: uint8(green), B: uint8(blue), A: 255}
	}}
	pictures := []ondo.Picture{
		{Title: "As given", Caption: "The image that was read.", Shown: d.Image()},
		{Name: "restored", Title: "Restored", Caption: caption, Image: restored},
		{Name: "error", Title: "Probability of error", Image: errors.Image(), Shown: reddened,
			Caption: "White where the label is certain, pink at 10%, and dark red at 50% or more."},
	}
	if r.despeckled != nil {
		pictures = slices.Insert(pictures, 1, ondo.Picture{Name: "despeckled", Title: "Without impulses",
			Caption: "The image as given, with only the impulses replaced.",
			Image:   d.withSamples(r.despeckled.samples)})
	}
	labels := d.labelPicture(r.labels, len(r.noise.levels))
	if n := r.noise; n.shading != nil {
		labels.Title, labels.Caption = "Levels", "Each pixel's level, from black to white, free of the shading."
		commonest := uint8(floats.MaxIdx(r.sizes[:]))
		pictures = append(pictures, ondo.Picture{Name: "shading", Title: "Shading",
			Caption: "The commonest level, as it would look at each pixel.",
			Image:   d.view(func(i int) color.Color { return d.paintNearest(n.mean(i, commonest)) })})
	}
	return append(pictures, labels)
}
