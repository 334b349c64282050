package protocol

// Checkpoint saves how far an attempt has come, so that the job's next attempt can go on from there.
type Checkpoint struct {
	Lease Lease `json:"lease"`
	// Index numbers the checkpoints of a lease, so that an older one never replaces a newer.
	Index int `json:"index"`
	// Spent holds what the attempt has used so far, such as tokens. It was paid for, so it counts
	// even if the lease is lost. Nothing else does.
	Spent Counters `json:"spent,omitempty"`
	// Result holds State and Work. Where one is empty, that of the checkpoint before still stands.
	Result Result `json:"result,omitzero"`
	// ResultObject names an object in the worker's ReturnBucket that holds a Result too large for a message.
	ResultObject string `json:"result_object,omitempty"`
}

// Resume answers a worker that asks where its job starts from.
type Resume struct {
	// StateFile names the file that holds the saved state. It is empty if there is none.
	StateFile string `json:"state_file,omitempty"`
	// Own says that the state is this job's last checkpoint, and not the end of the job that it continues.
	Own bool `json:"own,omitempty"`
	// Work is what earlier attempts changed. Its Bundle names a file.
	Work *Work `json:"work,omitempty"`
	// Spent is what earlier attempts used.
	Spent Counters `json:"spent,omitempty"`
}

// ReadRequest asks for a part of a file that the coordinator has made for a lease. Files reach
// workers only in this way, so a worker can read those of its own jobs and no others.
type ReadRequest struct {
	Lease  Lease  `json:"lease"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

// ChunkBytes is the most that one Chunk holds. It still fits a message after base64.
const ChunkBytes = 256 << 10

// Chunk answers a ReadRequest.
type Chunk struct {
	Data []byte `json:"data"`
	Size int64  `json:"size"` // of the whole file
}
