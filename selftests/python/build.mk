# SPDX-License-Identifier: MIT
ifeq ($(CHECK_PART),python)
check: all python
endif
