" SPDX-License-Identifier: MIT
autocmd BufNewFile,BufRead *.klo setfiletype klosure
