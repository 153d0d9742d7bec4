package definition

import _ "embed" // the schemas

var (
	//go:embed definition.schema.json
	definitionSchema string
	//go:embed record.schema.json
	recordSchema string
)

// Schema returns the JSON Schema of a definition, by which an editor completes and
// checks one. [Parse] checks more than a schema can, such as date patterns and variables.
func Schema() string { return definitionSchema }

// RecordSchema returns the JSON Schema of an execution record.
func RecordSchema() string { return recordSchema }
