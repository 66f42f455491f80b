package ondo

import "image"

// Picture is an image that is written, pixel for pixel, as NAME.png.
type Picture struct {
	// A picture without a Name has no file.
	Name string
	// Title heads the picture in a report. One without a title only goes to its file.
	Title, Caption string
	Image          image.Image
	// Shown, if set, stands for the image in a report, as a coloured map does for a grey one.
	Shown image.Image
}
