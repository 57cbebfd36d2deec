#include "textflag.h"

// func call(r routine, args unsafe.Pointer)
TEXT ·call(SB), NOSPLIT, $0-16
	MOVD r+0(FP), R1
	MOVD args+8(FP), R0
	CALL (R1)
	RET
