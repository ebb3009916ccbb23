// Fortran cannot call PMPI_Pcontrol with further arguments, so its module comes through here.
#include "annotations/vtime.h"

extern "C" int vtime_fortran_call(int operation, const char* name, double number,
                                  int native_result) {
    return vtime_call(operation, name, number, native_result);
}
