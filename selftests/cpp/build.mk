# SPDX-License-Identifier: MIT
ifeq ($(CHECK_PART),cpp)
check: all python
endif
