#include "textflag.h"

// func call(r routine, args unsafe.Pointer)
TEXT ·call(SB), NOSPLIT, $0-16
	MOVQ r+0(FP), AX
	MOVQ args+8(FP), DI
	CALL AX
	VZEROUPPER
	RET
