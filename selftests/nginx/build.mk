# SPDX-License-Identifier: MIT
ifeq ($(CHECK_PART),nginx)
check: all nginx-module
endif
