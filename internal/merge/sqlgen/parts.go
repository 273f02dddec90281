package sqlgen

// Parts is the plan's column for what becomes of the parts of the cell. It is empty for a cell that is one value.
func (f Field) Parts() string {
	if f.Merge == "" {
		return ""
	}
	return f.named("parts")
}
